/* The HDF5 file driver for outputs: it puts HDF5 on a store. */
#ifndef WELD_OUTPUT_DRIVER_H
#define WELD_OUTPUT_DRIVER_H

#include "server/store.h"

struct weld_driver {
    struct weld_store store;
    bool opened;
    bool closing; /* the end of allocation is now the true one, for the superblock */
    bool muted;   /* the raw data that HDF5 allocates now, which is this range, is not written */
    uint64_t muted_start, muted_end;
    /* If not 0: the chunk that HDF5 is about to allocate and write is already at this address. Give
     * HDF5 a pointer to this field as its bytes. */
    uint64_t placed;
};

/* Opens the old output of an append in place; else creates a file. Negative on failure. */
hid_t weld_driver_open(struct weld_driver *driver, const struct weld_format *format,
                       struct weld_error *err);

#endif
