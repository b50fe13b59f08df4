/* Applies the messages that carry values, after checking that they fit their object. */
#ifndef WELD_CONTENT_H
#define WELD_CONTENT_H

#include "server/structure.h"

weld_apply_fn weld_apply_attribute, weld_apply_drop_attribute, weld_apply_resize, weld_apply_chunk,
    weld_apply_block, weld_apply_values;

/* Where a contiguous dataset's bytes lie, allocated now if need be; 0 for any other dataset. */
bool weld_content_address(struct weld_objects *objects, uint64_t id, uint64_t *address,
                          uint64_t *size, struct weld_error *err);

/* Stores BYTES as a dataset that no link names. *ADDRESS is that of one to drop, or 0; then its
 * own. */
bool weld_content_unnamed(struct weld_objects *objects, struct weld_bytes bytes, uint64_t *address,
                          struct weld_error *err);

#endif
