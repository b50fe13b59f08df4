/* A dataset of one chunk in memory: the way to run HDF5's own filter pipeline. */
#ifndef WELD_SCRATCH_H
#define WELD_SCRATCH_H

#include "proto/data/dataset.h"

/* With LIKE's type, chunk shape and filters. Closing it frees everything. Negative on failure. */
hid_t weld_scratch_chunk(const struct weld_dataset *like, struct weld_error *err);

#endif
