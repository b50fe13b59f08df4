/* Turns an input's references, which are addresses in it, into paths in the output. */
#ifndef WELD_INPUT_REFERENCES_H
#define WELD_INPUT_REFERENCES_H

#include "client/input/files.h"

/* For COUNT elements just read from OBJECT. One whose target has no name becomes null. */
bool weld_references_to_paths(struct weld_files *files, const struct weld_input *input,
                              hid_t object, const struct weld_type *type, void *elements,
                              size_t count, struct weld_arena *arena, struct weld_error *err);

#endif
