/* Describes a bare dataset (see header.h) without opening it, which would cost ten times as much.
 * HDF5 describes the first dataset of each kind, and the header gives the shapes of the others. */
#ifndef WELD_BARE_H
#define WELD_BARE_H

#include "client/input/input.h"
#include "proto/data/dataset.h"

/* False for any other object, and for one that seems damaged: HDF5 must then open it. *DATA_OFFSET
 * is where in the file its contiguous data or its index of chunks lies, or 0 if nothing is stored.
 */
bool weld_bare_describe(const struct weld_input *input, hid_t file, uint64_t address,
                        struct weld_dataset *dataset, uint64_t *stored_bytes,
                        uint64_t *data_offset);

#endif
