/* Finds and reads a dataset's stored chunks, at a cost that follows them and not its extent. */
#ifndef WELD_CHUNKS_H
#define WELD_CHUNKS_H

#include "client/input/raw.h"
#include "proto/data/grid.h"

struct weld_chunks {
    struct weld_grid grid;
    GArray *stored; /* their numbers in the grid, as rising uint64_t; NULL if all are stored */
    struct weld_chunk_place {
        uint64_t offset;
        uint32_t size, filter_mask;
    } *places; /* of each of those, in a bare dataset; else NULL */
};

/* For a bare dataset, whose index lies at OFFSET in FILE. */
bool weld_chunks_list_bare(struct weld_chunks *chunks, const struct weld_input *input,
                           const struct weld_raw *file, uint64_t offset,
                           const struct weld_dataset *description, struct weld_error *err);
bool weld_chunk_read_bare(const struct weld_chunks *chunks, const struct weld_raw *file,
                          const hsize_t *start, GString *bytes, uint32_t *filter_mask,
                          struct weld_error *err);

/* For DATASET, which is open at PATH in INPUT. */
bool weld_chunks_list(struct weld_chunks *chunks, const struct weld_input *input, const char *path,
                      hid_t dataset, const struct weld_dataset *description,
                      struct weld_error *err);
bool weld_chunks_has(const struct weld_chunks *chunks, uint64_t number);
void weld_chunks_fini(struct weld_chunks *chunks);

#endif
