/* The HDF5 settings that all of h5weld shares. */
#include "proto/base/hdf5.h"
#include <glib.h>

void weld_hdf5_start(void)
{
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

hid_t weld_hdf5_access_list(size_t cache_bytes)
{
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(list, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache_bytes;
    /* HDF5 walks the cache at each close, so it grows only where it must, as in a huge group. */
    cache.max_size = (size_t)32 << 20;
    cache.incr_mode = H5C_incr__threshold;
    cache.lower_hr_threshold = 0.8;
    cache.flash_incr_mode = H5C_flash_incr__add_space;
    cache.flash_multiple = 2;
    cache.decr_mode = H5C_decr__off;
    H5Pset_mdc_config(list, &cache);
    H5Pset_cache(list, 0, 1, 0, 1);
    return list;
}

static herr_t refuse_external_link(const char *parent_file [[maybe_unused]],
                                   const char *group [[maybe_unused]],
                                   const char *file [[maybe_unused]],
                                   const char *object [[maybe_unused]],
                                   unsigned *flags [[maybe_unused]], hid_t access [[maybe_unused]],
                                   void *context [[maybe_unused]])
{
    return -1;
}

hid_t weld_hdf5_own_links(void)
{
    hid_t list = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(list, refuse_external_link, NULL);
    return list;
}
