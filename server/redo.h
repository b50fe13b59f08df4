/* The redo log: where an append's writes to the output's old bytes wait for the commit.
 * docs/formats.md gives its layout. Calls set errno when they fail. */
#ifndef WELD_REDO_H
#define WELD_REDO_H

#include "proto/base/error.h"
#include <stdint.h>

enum { WELD_TEMPORARY_SUFFIX_BYTES = 16 };

struct weld_redo {
    int log_fd, output_fd; /* borrowed */
    bool begun, committed;
    bool in_place;                            /* else the job builds a new file, ... */
    char suffix[WELD_TEMPORARY_SUFFIX_BYTES]; /* ... whose temporary name ends in this */
    uint64_t old_bytes, new_bytes, superblock_hash, page_count;
    GHashTable *slots; /* page number -> slot number + 1 */
};

/* Reads the log's records. An empty or torn log is one that has not begun. */
bool weld_redo_load(struct weld_redo *redo, struct weld_error *err);
bool weld_redo_begin(struct weld_redo *redo);
void weld_redo_fini(struct weld_redo *redo);

/* Bytes below old_bytes, as they will be after the commit. */
bool weld_redo_write(struct weld_redo *redo, const void *data, size_t size, uint64_t offset);
bool weld_redo_read(struct weld_redo *redo, void *out, size_t size, uint64_t offset);

/* Syncs the output's new bytes and the pages; then, the point of no return. */
bool weld_redo_prepare(struct weld_redo *redo, uint64_t new_bytes);
bool weld_redo_commit(struct weld_redo *redo);

/* Fails unless the log is whole and each byte that it covers is still either old or new. */
bool weld_redo_check(struct weld_redo *redo, struct weld_error *err);
/* Doing it twice is harmless. */
bool weld_redo_apply(struct weld_redo *redo);
/* Whether the output's superblock is as it was when the log began. */
bool weld_redo_output_unchanged(const struct weld_redo *redo);

#endif
