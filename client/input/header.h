/* Looks at an object's header in the file's own bytes: through HDF5 that would cost as much as
 * copying the object. It knows only the plain cases, in files with 8-byte addresses, and says no to
 * the rest. */
#ifndef WELD_HEADER_H
#define WELD_HEADER_H

#include "client/input/input.h"

struct weld_header {
    bool is_dataset, is_group; /* it is one or the other */
    uint64_t chunks, stored_bytes;
};

/* True only for a group or dataset that has one name, and in which nothing is a committed type, a
 * reference, variable-length data, dense attribute storage, or data in other files. Attributes may
 * have variable length; none is named with OWN_PREFIX. */
bool weld_header_is_plain(const struct weld_input *input, hid_t file, uint64_t address,
                          const char *own_prefix, struct weld_header *header);

#endif
