/* The output file in HDF5, and the objects in it that readers name by id. */
#ifndef WELD_OBJECTS_H
#define WELD_OBJECTS_H

#include "server/driver.h"

struct weld_object {
    uint64_t id;
    hid_t handle;                 /* 0 while it is closed */
    uint64_t address;             /* known once it is kept */
    bool unnamed;                 /* an extra reference keeps it alive until it has a link */
    bool found;                   /* it was there before the job */
    struct weld_dataset *dataset; /* its description, while it is open and has needed one */
    uint64_t data_address;        /* of a contiguous dataset's storage, once allocated */
};

struct weld_objects {
    struct weld_driver driver;
    hid_t file;
    GHashTable *by_id;
    bool confined; /* in a daemon: nothing may name other files' data */

    /* Property lists are a third of HDF5's time here, so they are made once. */
    hid_t group_lists[WELD_ALL_ORDERS + 1], utf8_link, utf8_attribute, no_external_links;
    hid_t dataset_list, copy_group;
    struct weld_dataset listed; /* what dataset_list was made for */
    struct weld_arena listed_fill;
};

bool weld_objects_open(struct weld_objects *objects, const struct weld_format *format,
                       struct weld_error *err);
/* Closes every object and the file, even after a failure. With RELEASE_UNNAMED, what never got a
 * name loses its extra reference. */
bool weld_objects_close(struct weld_objects *objects, bool release_unnamed, struct weld_error *err);

/* Takes over HANDLE, which may be 0 for an object known by address. NULL if the id is in use. */
struct weld_object *weld_objects_add(struct weld_objects *objects, uint64_t id, hid_t handle,
                                     struct weld_error *err);
struct weld_object *weld_objects_find(struct weld_objects *objects, uint64_t id);
/* Opens it if need be. KIND may be H5I_BADID for any. NULL on failure. */
struct weld_object *weld_objects_get(struct weld_objects *objects, uint64_t id, H5I_type_t kind,
                                     struct weld_error *err);
bool weld_objects_release(struct weld_objects *objects, struct weld_object *object, bool keep,
                          struct weld_error *err);

#endif
