/* Looks at an object's header in the file's own bytes: through HDF5 that would cost as much as
 * copying the object. It knows only the plain cases, in files with 8-byte addresses, and says no to
 * the rest. */
#ifndef WELD_HEADER_H
#define WELD_HEADER_H

#include "client/input/raw.h"
#include "proto/base/limits.h"

struct weld_header {
    bool is_dataset, is_group; /* it is one or the other */
    uint64_t chunks, stored_bytes;

    /* A bare dataset is contiguous or chunked, has an old header, and no attributes or comment. The
     * rest is set only for such. */
    bool is_bare;
    int rank;
    hsize_t dims[WELD_MAX_RANK], max[WELD_MAX_RANK], chunk[WELD_MAX_RANK];
    uint64_t data_address;
    char settings[512]; /* equal if the type, layout, fill and filters are */
    size_t settings_bytes;
};

enum { WELD_MOST_LEAF_CHUNKS = 64 };

/* An index of chunks that is one leaf of the old B-tree; a plain dataset has no other. */
struct weld_leaf {
    size_t count;
    struct weld_leaf_chunk {
        uint32_t size, filter_mask;
        uint64_t address;
        hsize_t start[WELD_MAX_RANK];
    } chunks[WELD_MOST_LEAF_CHUNKS];
};

bool weld_header_read_leaf(const struct weld_raw *file, uint64_t offset, int rank,
                           struct weld_leaf *leaf);

/* True only for a group or dataset that has one name, and in which nothing is a committed type, a
 * reference, variable-length data, dense attribute storage, or data in other files. Attributes may
 * have variable length; none is named with OWN_PREFIX. */
bool weld_header_is_plain(const struct weld_input *input, hid_t file, uint64_t address,
                          const char *own_prefix, struct weld_header *header);

#endif
