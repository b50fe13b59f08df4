/* HDF5 as h5weld uses it: the 1.10 calls (objects by address) on every version. */
#ifndef WELD_HDF5_H
#define WELD_HDF5_H

#include <hdf5.h>

/* `weld_hid space = H5Dget_space(d);` is released when it leaves scope. Not for an output's
 * object or file: closing those writes, so it must be checked. */
#define weld_hid __attribute__((cleanup(weld_hid_release))) hid_t

static inline void weld_hid_release(const hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
}

/* Takes a handle out of a weld_hid, for the caller to own. */
static inline hid_t weld_hid_steal(hid_t *id)
{
    hid_t taken = *id;
    *id = H5I_INVALID_HID;
    return taken;
}

/* Once per process and thread that h5weld owns, before any other HDF5 call: no exit handler, no
 * printed error stack. Not for the library, whose caller owns HDF5's settings. */
void weld_hdf5_start(void);

/* A new file access list with a metadata cache of CACHE_BYTES and no chunk cache. */
hid_t weld_hdf5_access_list(size_t cache_bytes);

/* A new link access list that follows no external link. */
hid_t weld_hdf5_own_links(void);

#endif
