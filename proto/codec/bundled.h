/* Filters that work without their plugins: zstd, which --compress offers, and lzf, which h5py has
 * built in and so writes wherever it runs. */
#ifndef WELD_BUNDLED_H
#define WELD_BUNDLED_H

#include <hdf5.h>

/* NULL for any other filter. */
const H5Z_class2_t *weld_bundled_filter(H5Z_filter_t id);

#endif
