/* The output's bytes, as one writer sees them. It allocates from extents that are leased to it
 * alone, and holds the latest in memory so that many small writes become one. */
#ifndef WELD_STORE_H
#define WELD_STORE_H

#include "proto/transport/team.h"
#include "proto/wire/message.h"
#include "server/flusher.h"
#include "server/redo.h"

enum { WELD_HELD_EXTENTS = 64 };

/* Each has extents of its own. A huge group's index of names is rewritten all over as it grows, so
 * it is kept apart from other metadata, and held for longer. */
enum weld_content { WELD_RAW_DATA, WELD_METADATA, WELD_NAME_INDEX, WELD_CONTENTS };

struct weld_extent {
    uint64_t start, size, used;
    char *bytes;
};

struct weld_held_extents {
    struct weld_extent extents[WELD_HELD_EXTENTS]; /* newest first */
    int count;
    uint64_t bytes;
};

struct weld_store {
    int fd; /* borrowed */
    struct weld_team *team;
    struct weld_redo *redo; /* of an append in place; else NULL */
    bool leases;            /* else it is the only writer, and HDF5 allocates at `end` */
    uint64_t end;           /* past the last byte that it allocated, or was told of */
    int failure; /* the first errno. Writes are dropped after it, so that HDF5 can close */

    struct weld_flusher flusher;
    uint64_t align_bytes, granule_bytes, large_bytes, user_block_bytes, expected_bytes;
    struct weld_extent superblock;
    struct weld_held_extents held[WELD_CONTENTS];
    uint64_t packed_bytes[WELD_CONTENTS];

    /* Once the other writers have gone, it may hold their bytes too: linking changes each object.
     */
    bool alone;
    struct weld_extent window;
    uint64_t last_miss, near_misses;
};

void weld_store_init(struct weld_store *store, int fd, struct weld_team *team,
                     struct weld_redo *redo, const struct weld_format *format);
void weld_store_fini(struct weld_store *store);

/* The first allocation of a new file is its superblock. */
uint64_t weld_store_allocate(struct weld_store *store, enum weld_content kind, uint64_t size);
void weld_store_write(struct weld_store *store, const void *data, size_t size, uint64_t address);
/* What was never written reads as zeros. */
void weld_store_read(struct weld_store *store, void *out, size_t size, uint64_t address);
/* Writes out all that it holds. */
void weld_store_flush(struct weld_store *store);

/* That, and then waits for the background's sync, so that `failure` is final. */
void weld_store_settle(struct weld_store *store);

#endif
