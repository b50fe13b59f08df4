/* Applies the messages that make objects and links. */
#include "server/structure.h"
#include "proto/codec/plugins.h"
#include "proto/data/selection.h"
#include "proto/data/user_link.h"
#include <string.h>

/* Where a message puts something. `group` is 0 for an object that has no name yet. */
struct place {
    hid_t group, link_list;
};

static bool find_place(struct weld_objects *objects, const struct weld_message *message,
                       bool may_be_unnamed, struct place *place, struct weld_error *err)
{
    *place = (struct place){0, message->flags & WELD_UTF8_NAME ? objects->utf8_link : H5P_DEFAULT};
    if (may_be_unnamed && message->parent == WELD_NO_ID)
        return true;
    if (!*message->name || strchr(message->name, '/') || g_str_equal(message->name, "."))
        return weld_fail(err, "\"%s\" cannot be the name of a link", message->name);
    struct weld_object *parent = weld_objects_get(objects, message->parent, H5I_GROUP, err);
    place->group = parent ? parent->handle : 0;
    return parent != NULL;
}

static struct weld_object *enter(struct weld_objects *objects, const struct weld_message *message,
                                 hid_t handle, struct weld_error *err)
{
    if (handle < 0 || (message->parent == WELD_NO_ID && H5Oincr_refcount(handle) < 0)) {
        weld_error_set(err, WELD_CAUSE_HDF5, "%s", weld_kind_name(message->kind));
        return NULL;
    }
    struct weld_object *object = weld_objects_add(objects, message->id, handle, err);
    if (object)
        object->unnamed = message->parent == WELD_NO_ID;
    return object;
}

bool weld_apply_group(struct weld_objects *objects, const struct weld_message *message,
                      struct weld_error *err)
{
    struct place place;
    if (!find_place(objects, message, true, &place, err))
        return false;
    hid_t *list = &objects->group_lists[message->number & WELD_ALL_ORDERS];
    if (!*list && !weld_order_set(*list = H5Pcreate(H5P_GROUP_CREATE), true,
                                  message->number & WELD_ALL_ORDERS))
        return weld_fail_hdf5(err, "create group");
    return enter(objects, message,
                 place.group
                     ? H5Gcreate2(place.group, message->name, place.link_list, *list, H5P_DEFAULT)
                     : H5Gcreate_anon(objects->file, *list, H5P_DEFAULT),
                 err) != NULL;
}

bool weld_apply_type(struct weld_objects *objects, const struct weld_message *message,
                     struct weld_error *err)
{
    struct place place;
    if (!find_place(objects, message, true, &place, err))
        return false;
    weld_hid list = H5Pcreate(H5P_DATATYPE_CREATE);
    weld_hid type = H5Tcopy(message->type->id);
    if (!weld_order_set(list, false, message->number & WELD_ALL_ORDERS) ||
        (place.group
             ? H5Tcommit2(place.group, message->name, type, place.link_list, list, H5P_DEFAULT)
             : H5Tcommit_anon(objects->file, type, list, H5P_DEFAULT)) < 0)
        return weld_fail_hdf5(err, "create type");
    return enter(objects, message, weld_hid_steal(&type), err) != NULL;
}

hid_t weld_stored_type(struct weld_objects *objects, const struct weld_type *type, uint64_t id,
                       struct weld_error *err)
{
    if (id == WELD_NO_ID)
        return type->id;
    struct weld_object *committed = weld_objects_get(objects, id, H5I_DATATYPE, err);
    if (committed && weld_type_of(committed->handle, err) == type)
        return committed->handle;
    weld_error_set(err, WELD_CAUSE_GIVEN, "its committed type is missing, or is another type");
    return H5I_INVALID_HID;
}

/* Built-in filters work out their own parameters, and chunks must fit what they chose. */
static bool filters_are_as_sent(hid_t created, const struct weld_dataset *dataset,
                                struct weld_error *err)
{
    if (!weld_type_is_plain(dataset->type) || dataset->pipeline->count == 0)
        return true;
    weld_hid list = H5Dget_create_plist(created);
    const struct weld_pipeline *stored = weld_pipeline_of(list, err);
    return stored &&
           (weld_pipelines_interchange(stored, dataset->pipeline) ||
            weld_fail(
                err,
                "this HDF5 changes the parameters of its filters; choose others with --compress"));
}

bool weld_apply_dataset(struct weld_objects *objects, const struct weld_message *message,
                        struct weld_error *err)
{
    const struct weld_dataset *dataset = message->dataset;
    bool is_virtual = dataset->layout == H5D_VIRTUAL;
    struct place place;
    if (is_virtual && objects->confined)
        return weld_fail(err, "a daemon creates no virtual datasets of other files");
    hid_t type = weld_stored_type(objects, dataset->type, message->other, err);
    if (type < 0 || !find_place(objects, message, true, &place, err) ||
        !weld_plugins_register(dataset->pipeline, err))
        return false;
    bool fresh = is_virtual || objects->dataset_list <= 0 ||
                 !weld_datasets_stored_alike(dataset, &objects->listed);
    if (fresh) {
        weld_hid_release(&objects->dataset_list);
        weld_arena_clear(&objects->listed_fill);
        objects->listed = *dataset;
        objects->listed.fill = weld_bytes_kept(&objects->listed_fill, dataset->fill);
        if ((objects->dataset_list = weld_dataset_creation_list(dataset, err)) < 0)
            return false;
    }
    hid_t list = objects->dataset_list;
    H5Pset_dset_no_attrs_hint(list, (message->flags & WELD_EMPTY) != 0);
    weld_hid space = weld_space_create(dataset->rank, dataset->dims, dataset->max);
    if (is_virtual && !weld_mappings_apply(message->payload, list, space, err))
        return false;
    struct weld_object *object =
        enter(objects, message,
              place.group ? H5Dcreate2(place.group, message->name, type, space, place.link_list,
                                       list, H5P_DEFAULT)
                          : H5Dcreate_anon(objects->file, type, space, list, H5P_DEFAULT),
              err);
    if (!object)
        return false;
    object->dataset = g_memdup2(dataset, sizeof *dataset);
    return !fresh || filters_are_as_sent(object->handle, dataset, err);
}

bool weld_apply_find(struct weld_objects *objects, const struct weld_message *message,
                     struct weld_error *err)
{
    struct place place;
    if (!find_place(objects, message, false, &place, err))
        return false;
    struct weld_object *object = enter(
        objects, message, H5Oopen(place.group, message->name, objects->no_external_links), err);
    if (object)
        object->found = true;
    return object != NULL;
}

static bool link_hard(struct weld_objects *objects, const struct weld_message *message,
                      struct place place, struct weld_error *err)
{
    struct weld_object *target = weld_objects_find(objects, message->id);
    bool was_open = target && target->handle;
    if (!(target = weld_objects_get(objects, message->id, H5I_BADID, err)))
        return false;
    if ((target->unnamed && H5Odecr_refcount(target->handle) < 0) ||
        H5Olink(target->handle, place.group, message->name, place.link_list, H5P_DEFAULT) < 0)
        return weld_fail_hdf5(err, "create link %s", message->name);
    target->unnamed = false;
    return was_open || weld_objects_release(objects, target, true, err);
}

static herr_t link_user(const struct weld_message *message, struct place place)
{
    H5L_type_t class = (H5L_type_t)(message->number & H5L_TYPE_MAX);
    if (message->payload.size > UINT16_MAX || !weld_user_link_register(class))
        return -1;
    return H5Lcreate_ud(place.group, message->name, class, message->payload.data,
                        message->payload.size, place.link_list, H5P_DEFAULT);
}

bool weld_apply_link(struct weld_objects *objects, const struct weld_message *message,
                     struct weld_error *err)
{
    struct place place;
    if (!find_place(objects, message, false, &place, err))
        return false;
    const char *path = message->payload.data;
    herr_t status = -1;
    if (message->kind == WELD_LINK_HARD)
        return link_hard(objects, message, place, err);
    if (message->kind == WELD_LINK_SOFT)
        status =
            H5Lcreate_soft(message->text, place.group, message->name, place.link_list, H5P_DEFAULT);
    else if (message->kind == WELD_LINK_USER)
        status = link_user(message, place);
    else if (message->kind == WELD_UNLINK)
        status = H5Ldelete(place.group, message->name, H5P_DEFAULT);
    else if (message->payload.size > 0 && !path[message->payload.size - 1])
        status = H5Lcreate_external(message->text, path, place.group, message->name,
                                    place.link_list, H5P_DEFAULT);
    return status >= 0 ||
           weld_fail_hdf5(err, "%s %s", weld_kind_name(message->kind), message->name);
}

bool weld_apply_comment(struct weld_objects *objects, const struct weld_message *message,
                        struct weld_error *err)
{
    struct weld_object *object = weld_objects_get(objects, message->id, H5I_BADID, err);
    return object && (H5Oset_comment(object->handle, message->text) >= 0 ||
                      weld_fail_hdf5(err, "write comment"));
}

bool weld_apply_close(struct weld_objects *objects, const struct weld_message *message,
                      struct weld_error *err)
{
    struct weld_object *object = weld_objects_find(objects, message->id);
    return !object || weld_objects_release(objects, object, message->flags & WELD_KEEP, err);
}

bool weld_apply_copy(struct weld_objects *objects, hid_t from, const char *from_name,
                     const struct weld_message *place, struct weld_error *err)
{
    struct place named;
    if (!find_place(objects, place, true, &named, err))
        return false;
    if (named.group)
        return H5Ocopy(from, from_name, named.group, place->name, H5P_DEFAULT, named.link_list) >=
                   0 ||
               weld_fail_hdf5(err, "copy");

    /* H5Ocopy insists on a name, so the copy borrows one in a group that will never have one. */
    if (!objects->copy_group)
        objects->copy_group = H5Gcreate_anon(objects->file, H5P_DEFAULT, H5P_DEFAULT);
    if (H5Ocopy(from, from_name, objects->copy_group, "x", H5P_DEFAULT, H5P_DEFAULT) < 0)
        return weld_fail_hdf5(err, "copy");
    struct weld_object *object =
        enter(objects, place, H5Oopen(objects->copy_group, "x", H5P_DEFAULT), err);
    return object &&
           (H5Ldelete(objects->copy_group, "x", H5P_DEFAULT) >= 0 || weld_fail_hdf5(err, "copy")) &&
           weld_objects_release(objects, object, true, err);
}
