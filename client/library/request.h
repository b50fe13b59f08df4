/* Resolves one request against its dataset: its box, its members, and where their bytes lie. */
#ifndef WELD_REQUEST_H
#define WELD_REQUEST_H

#include "client/input/chunks.h"
#include "client/library/batch.h"
#include "client/library/packed.h"

/* A dataset while it is open. */
struct weld_open_shelf {
    hid_t dataset;
    struct weld_shelf *shelf;
    uint64_t data_offset;
    struct weld_chunks chunks;
    const char *slow_because;
};

/* Takes over DATASET. What outlasts it goes in ARENA. Close it even if this fails. */
bool weld_shelf_open(struct weld_open_shelf *open, const struct weld_input *input, const char *path,
                     hid_t dataset, const char *slow_because, struct weld_arena *arena,
                     struct weld_error *err);
void weld_shelf_close(struct weld_open_shelf *open);

/* Adds the request's SEGMENTS, or, off the fast path, reads it now. ROWS is NULL unless it is an
 * item. */
bool weld_request_resolve(struct weld_request *request, const struct weld_item_rows *rows,
                          const struct weld_open_shelf *open, GArray *segments,
                          struct weld_arena *arena, struct weld_error *err);

#endif
