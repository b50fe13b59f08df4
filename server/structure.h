/* Applies the messages that make objects and links. */
#ifndef WELD_STRUCTURE_H
#define WELD_STRUCTURE_H

#include "server/objects.h"

typedef bool weld_apply_fn(struct weld_objects *objects, const struct weld_message *message,
                           struct weld_error *err);

weld_apply_fn weld_apply_group, weld_apply_type, weld_apply_dataset, weld_apply_find,
    weld_apply_link, weld_apply_comment, weld_apply_close;

/* See weld_sink's copy_tree. */
bool weld_apply_copy(struct weld_objects *objects, hid_t from, const char *from_name,
                     const struct weld_message *place, struct weld_error *err);

/* The handle, borrowed, to create with: that of the committed type ID if there is one, else TYPE's
 * own. Negative on failure. */
hid_t weld_stored_type(struct weld_objects *objects, const struct weld_type *type, uint64_t id,
                       struct weld_error *err);

#endif
