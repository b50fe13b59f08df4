/* The objects that readers name by id. */
#include "server/objects.h"

static void free_object(void *data)
{
    g_free(((struct weld_object *)data)->dataset);
    g_free(data);
}

bool weld_objects_open(struct weld_objects *objects, const struct weld_format *format,
                       struct weld_error *err)
{
    if ((objects->file = weld_driver_open(&objects->driver, format, err)) < 0)
        return false;
    objects->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_object);
    objects->utf8_link = H5Pcreate(H5P_LINK_CREATE);
    objects->utf8_attribute = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    objects->no_external_links = weld_hdf5_own_links();
    H5Pset_char_encoding(objects->utf8_link, H5T_CSET_UTF8);
    H5Pset_char_encoding(objects->utf8_attribute, H5T_CSET_UTF8);
    hid_t root = H5Gopen2(objects->file, "/", H5P_DEFAULT);
    return root >= 0 ? weld_objects_add(objects, WELD_ROOT_ID, root, err) != NULL
                     : weld_fail_hdf5(err, "open root group");
}

bool weld_objects_close(struct weld_objects *objects, bool release_unnamed, struct weld_error *err)
{
    if (!objects->by_id)
        return true;
    bool ok = true;
    GHashTableIter each;
    struct weld_object *object;
    for (g_hash_table_iter_init(&each, objects->by_id);
         g_hash_table_iter_next(&each, NULL, (void **)&object);) {
        if (release_unnamed && object->unnamed && !object->handle)
            object->handle = H5Oopen_by_addr(objects->file, object->address);
        if ((release_unnamed && object->unnamed && H5Odecr_refcount(object->handle) < 0) ||
            (object->handle && H5Oclose(object->handle) < 0))
            ok = weld_fail_hdf5(err, "close object");
    }
    g_clear_pointer(&objects->by_id, g_hash_table_unref);
    hid_t others[] = {objects->utf8_link, objects->utf8_attribute, objects->no_external_links,
                      objects->dataset_list, objects->copy_group};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        weld_hid_release(&others[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(objects->group_lists); i++)
        weld_hid_release(&objects->group_lists[i]);
    weld_arena_clear(&objects->listed_fill);

    /* Flushing may still allocate, so only then is the end of the file known. */
    if (objects->driver.store.leases && H5Fflush(objects->file, H5F_SCOPE_LOCAL) < 0)
        ok = weld_fail_hdf5(err, "flush");
    objects->driver.closing = true;
    if (H5Fclose(objects->file) < 0 && ok)
        ok = weld_fail_hdf5(err, "close");
    weld_store_settle(&objects->driver.store);
    return ok;
}

struct weld_object *weld_objects_find(struct weld_objects *objects, uint64_t id)
{
    return g_hash_table_lookup(objects->by_id, &id);
}

struct weld_object *weld_objects_add(struct weld_objects *objects, uint64_t id, hid_t handle,
                                     struct weld_error *err)
{
    if (id == WELD_NO_ID || weld_objects_find(objects, id)) {
        weld_hid_release(&handle);
        weld_error_set(err, WELD_CAUSE_GIVEN, "object id %" PRIu64 " is not free", id);
        return NULL;
    }
    struct weld_object *object = g_new(struct weld_object, 1);
    *object = (struct weld_object){.id = id, .handle = handle};
    g_hash_table_add(objects->by_id, object);
    return object;
}

struct weld_object *weld_objects_get(struct weld_objects *objects, uint64_t id, H5I_type_t kind,
                                     struct weld_error *err)
{
    struct weld_object *object = weld_objects_find(objects, id);
    if (object && !object->handle)
        object->handle = H5Oopen_by_addr(objects->file, object->address);
    if (object && object->handle < 0) {
        object->handle = 0;
        weld_error_set(err, WELD_CAUSE_HDF5, "open object");
    } else if (!object || (kind != H5I_BADID && H5Iget_type(object->handle) != kind)) {
        weld_error_set(err, WELD_CAUSE_GIVEN,
                       "object id %" PRIu64 " is unknown, or of the wrong kind", id);
    } else {
        return object;
    }
    return NULL;
}

bool weld_objects_release(struct weld_objects *objects, struct weld_object *object, bool keep,
                          struct weld_error *err)
{
    if (object->id == WELD_ROOT_ID)
        return true;
    keep |= object->unnamed;
    if (keep && !object->address) {
        H5O_info_t info;
        if (H5Oget_info2(object->handle, &info, H5O_INFO_BASIC) < 0)
            return weld_fail_hdf5(err, "find object");
        object->address = info.addr;
    }
    bool ok =
        !object->handle || H5Oclose(object->handle) >= 0 || weld_fail_hdf5(err, "close object");
    object->handle = 0;
    g_clear_pointer(&object->dataset, g_free);
    if (!keep)
        g_hash_table_remove(objects->by_id, object);
    return ok;
}
