/* The HDF5 file driver for inputs, which is read-only. */
#ifndef WELD_INPUT_DRIVER_H
#define WELD_INPUT_DRIVER_H

#include "client/input/raw.h"

/* Opens INPUT, for the caller to close; negative on failure, with the cause in users' words.
 * INPUT and COUNTERS must outlive the file. */
hid_t weld_input_open(const struct weld_input *input, struct weld_counters *counters,
                      struct weld_error *err);

/* The bytes of such a FILE, borrowed; NULL on failure. */
const struct weld_raw *weld_raw_of(hid_t file);
/* The descriptor of such a FILE, borrowed. */
int weld_input_descriptor(hid_t file);

/* The bytes of a chunk that is stored. */
bool weld_input_read_chunk(hid_t dataset, const hsize_t *start, GString *bytes,
                           uint32_t *filter_mask, struct weld_error *err);
/* Where a stored chunk lies in its file, without reading it. HDF5's own call scans the whole index.
 */
bool weld_input_locate_chunk(hid_t dataset, const hsize_t *start, uint64_t *offset, uint64_t *size,
                             uint32_t *filter_mask, struct weld_error *err);

/* Until it is set to NULL, WATCH sees all metadata, such as B-tree nodes, that HDF5 reads from any
 * input. */
typedef void weld_node_watch_fn(void *context, struct weld_bytes node);
void weld_input_watch_btrees(weld_node_watch_fn *watch, void *context);

#endif
