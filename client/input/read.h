/* Reads values and attributes through plain HDF5, with references as paths in the output. */
#ifndef WELD_READ_H
#define WELD_READ_H

#include "client/input/files.h"

/* H5Dread of a box, as dense live values of TYPE, which is the dataset's own. STEP may be NULL.
 * LIVE must hold the fill value already: HDF5 may leave it alone where nothing is stored. What the
 * values point to goes in ARENA. */
bool weld_read_box(struct weld_files *files, const struct weld_input *input, hid_t dataset,
                   const struct weld_type *type, int rank, const hsize_t *start,
                   const hsize_t *step, const hsize_t *count, void *live, struct weld_arena *arena,
                   struct weld_error *err);

bool weld_read_stored_bytes(hid_t dataset, uint64_t *bytes, struct weld_error *err);

/* All attributes of an open object, in ARENA. ORDER is its weld_order flags. */
bool weld_read_attributes(struct weld_files *files, const struct weld_input *input, hid_t object,
                          unsigned order, struct weld_attributes *list, struct weld_arena *arena,
                          struct weld_error *err);

/* In ARENA; NULL if the object has none. */
const char *weld_read_comment(hid_t object, struct weld_arena *arena);

/* Only damage gives a link an empty name, or one with a slash. */
static inline bool weld_link_name_is_sound(const char *name)
{
    return *name && !strchr(name, '/');
}

struct weld_link {
    const char *name;
    bool utf8_name;
    H5L_type_t class;
    uint64_t address;        /* of a hard link */
    struct weld_bytes value; /* of any other, as H5Lget_val gives it */
};

/* A group's links, in creation order if ORDER tracks it, else by name. What they point to is in
 * ARENA. NULL on failure. */
GArray *weld_read_links(hid_t group, unsigned order, struct weld_arena *arena,
                        struct weld_error *err);

/* The weld_order flags of an open group or committed type. */
unsigned weld_read_order(hid_t object, bool is_group);

#endif
