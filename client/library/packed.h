/* Finds items in a packed file through its descriptors. */
#ifndef WELD_PACKED_H
#define WELD_PACKED_H

#include "proto/data/dataset.h"

/* Zero it to start. It reads each table once, when it is first needed. */
struct weld_packed {
    char *paths;
    size_t count, width;
    GHashTable *names;
};

struct weld_item_rows {
    const char *data; /* the packed dataset's path, which lasts as long as the tables do */
    uint64_t offset, count;
};

bool weld_packed_find(struct weld_packed *packed, hid_t file, const char *item, const char *name,
                      struct weld_item_rows *rows, struct weld_error *err);
void weld_packed_fini(struct weld_packed *packed);

#endif
