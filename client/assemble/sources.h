/* The input datasets that a reader has open, and the chunks of theirs that it has decoded. */
#ifndef WELD_SOURCES_H
#define WELD_SOURCES_H

#include "client/input/chunks.h"
#include "client/plan/output.h"
#include "proto/codec/codec.h"

struct weld_source {
    GList link;
    const struct weld_origin *origin;
    hid_t dataset;             /* 0 if it is bare, and its chunks are read without it */
    struct weld_chunks chunks; /* if it is chunked */
    struct weld_codec *codec;
    void *fill; /* a live value, or NULL for zeros */
    struct weld_arena arena;
};

struct weld_sources {
    struct weld_files *files;
    struct weld_counters *counters;
    bool plainly; /* open every dataset in HDF5 */
    GHashTable *open;
    GQueue recent;
    const struct weld_origin *lent; /* see weld_assembler_lend */
    hid_t lent_dataset;

    GHashTable *decoded;
    GQueue decoded_order;
    uint64_t decoded_bytes, most_decoded_bytes;
    GString *stored, *staging;
};

void weld_sources_init(struct weld_sources *sources, struct weld_files *files,
                       struct weld_counters *counters, uint64_t memory_bytes);
void weld_sources_drop_chunks(struct weld_sources *sources);
void weld_sources_clear(struct weld_sources *sources);
void weld_sources_fini(struct weld_sources *sources);

/* Borrowed until the next call. NULL on failure. */
struct weld_source *weld_sources_get(struct weld_sources *sources, const struct weld_origin *origin,
                                     struct weld_error *err);

/* The bytes of a chunk that is stored. */
bool weld_sources_read_chunk(struct weld_sources *sources, const struct weld_source *source,
                             const hsize_t *start, GString *bytes, uint32_t *filter_mask,
                             struct weld_error *err);

/* Reads BOX, which lies in PIECE, into VIEW, in the source's type. A chunk is kept decoded until
 * all of it that lies in WANTED has been read, or memory runs short. Errors name nothing. */
bool weld_sources_read(struct weld_sources *sources, const struct weld_piece *piece,
                       const struct weld_box *box, const struct weld_box *wanted,
                       struct weld_view view, struct weld_arena *arena, struct weld_error *err);

/* A dataset's fill as a live value in ARENA, or NULL for zeros. */
void *weld_fill_value(const struct weld_dataset *dataset, struct weld_arena *arena);

/* Gives a scratch buffer SIZE bytes, aligned for any type. */
static inline char *weld_scratch(GString *buffer, size_t size)
{
    return g_string_set_size(buffer, size)->str;
}

#endif
