/* Applies the messages that carry values. */
#include "server/content.h"
#include "proto/codec/plugins.h"
#include "server/references.h"

static bool write_attribute(struct weld_objects *objects, hid_t attribute,
                            const struct weld_attribute *value, struct weld_error *err)
{
    size_t count = weld_attribute_count(value);
    g_auto(weld_arena) arena = {0};
    g_auto(weld_resolver) resolver = {.objects = objects};
    void *live = weld_values_decode(value->type, value->value, count, &arena, err);
    return live && weld_references_resolve(&resolver, value->type, live, count, err) &&
           (count == 0 || H5Awrite(attribute, value->type->id, live) >= 0 ||
            weld_fail_hdf5(err, "write"));
}

bool weld_apply_attribute(struct weld_objects *objects, const struct weld_message *message,
                          struct weld_error *err)
{
    const struct weld_attribute *value = message->attribute;
    struct weld_object *object = weld_objects_get(objects, message->id, H5I_BADID, err);
    hid_t type =
        object ? weld_stored_type(objects, value->type, message->other, err) : H5I_INVALID_HID;
    if (type < 0 ||
        (message->flags & WELD_REPLACE &&
         !weld_apply_drop_attribute(
             objects, &(struct weld_message){.id = message->id, .name = value->name}, err)))
        return false;
    weld_hid space = weld_space_create(value->rank, value->dims, NULL);
    hid_t attribute =
        message->flags & WELD_EXISTING
            ? H5Aopen(object->handle, value->name, H5P_DEFAULT)
            : H5Acreate2(object->handle, value->name, type, space,
                         value->utf8_name ? objects->utf8_attribute : H5P_DEFAULT, H5P_DEFAULT);
    if (attribute < 0)
        return weld_fail_hdf5(err, "attribute %s", value->name);
    bool ok = true;
    if (message->flags & WELD_EXISTING) {
        weld_hid held = H5Aget_space(attribute);
        ok = H5Sextent_equal(held, space) > 0 || weld_fail(err, "it has another shape");
    }
    ok = ok && (message->flags & WELD_EMPTY || write_attribute(objects, attribute, value, err));
    if (H5Aclose(attribute) < 0 && ok)
        ok = weld_fail_hdf5(err, "close");
    return ok || weld_fail_in(err, "attribute %s", value->name);
}

bool weld_apply_drop_attribute(struct weld_objects *objects, const struct weld_message *message,
                               struct weld_error *err)
{
    struct weld_object *object = weld_objects_get(objects, message->id, H5I_BADID, err);
    return object && (H5Aexists(object->handle, message->name) == 0 ||
                      H5Adelete(object->handle, message->name) >= 0 ||
                      weld_fail_hdf5(err, "drop attribute %s", message->name));
}

/* An open dataset, with its description, whose data lies in the output itself. */
static struct weld_object *get_dataset(struct weld_objects *objects, uint64_t id,
                                       struct weld_error *err)
{
    struct weld_object *object = weld_objects_find(objects, id);
    if (!object || !object->dataset) {
        struct weld_dataset dataset;
        uint64_t committed;
        g_auto(weld_arena) arena = {0};
        if (!(object = weld_objects_get(objects, id, H5I_DATASET, err)) ||
            !weld_dataset_describe(object->handle, &dataset, &committed, &arena, err) ||
            !weld_plugins_register(dataset.pipeline, err))
            return NULL;
        object->dataset = g_memdup2(&dataset, sizeof dataset);
    }
    if (object->dataset->layout != H5D_VIRTUAL && !object->dataset->external)
        return object;
    weld_error_set(err, WELD_CAUSE_GIVEN, "the dataset keeps its data in other files");
    return NULL;
}

bool weld_apply_resize(struct weld_objects *objects, const struct weld_message *message,
                       struct weld_error *err)
{
    struct weld_object *object = get_dataset(objects, message->id, err);
    if (!object)
        return false;
    if (message->rank != object->dataset->rank || object->dataset->layout != H5D_CHUNKED)
        return weld_fail(err, "the dataset cannot take this shape");
    g_clear_pointer(&object->dataset, g_free);
    return H5Dset_extent(object->handle, message->count) >= 0 || weld_fail_hdf5(err, "resize");
}

/* H5Dwrite_chunk takes much that would corrupt the dataset. */
static bool chunk_fits(const struct weld_dataset *dataset, const struct weld_message *chunk)
{
    if (dataset->layout != H5D_CHUNKED || !weld_type_is_plain(dataset->type) ||
        chunk->rank != dataset->rank || chunk->number > UINT32_MAX || chunk->payload.size == 0 ||
        chunk->payload.size > WELD_MAX_CHUNK_BYTES)
        return false;
    for (int i = 0; i < dataset->rank; i++)
        if (chunk->start[i] >= dataset->dims[i] || chunk->start[i] % dataset->chunk[i] != 0)
            return false;
    return weld_stored_size_fits(dataset->pipeline->count, chunk->number, chunk->payload.size,
                                 weld_chunk_bytes(dataset));
}

bool weld_apply_chunk(struct weld_objects *objects, const struct weld_message *message,
                      struct weld_error *err)
{
    struct weld_object *object = get_dataset(objects, message->id, err);
    if (!object)
        return false;
    if (!chunk_fits(object->dataset, message))
        return weld_fail(err, "a chunk has the wrong place or size for its dataset");
    /* A chunk rewritten at the same size would keep its old filter mask. */
    hsize_t old_size = 0;
    if (object->found && object->dataset->pipeline->count > 0 &&
        H5Dget_chunk_storage_size(object->handle, message->start, &old_size) >= 0 &&
        old_size == message->payload.size &&
        H5Dwrite_chunk(object->handle, H5P_DEFAULT, 0, message->start, old_size == 1 ? 2 : 1,
                       "\0") < 0)
        return weld_fail_hdf5(err, "replace chunk");
    return H5Dwrite_chunk(object->handle, H5P_DEFAULT, message->number, message->start,
                          message->payload.size, message->payload.data) >= 0 ||
           weld_fail_hdf5(err, "write chunk");
}

static bool write_box(struct weld_object *object, const hsize_t *start, const hsize_t *count,
                      const void *live, struct weld_error *err)
{
    weld_hid memory = weld_space_create(object->dataset->rank, count, NULL);
    weld_hid space = H5Dget_space(object->handle);
    return ((object->dataset->rank <= 0 ||
             H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
            H5Dwrite(object->handle, object->dataset->type->id, memory, space, H5P_DEFAULT, live) >=
                0) ||
           weld_fail_hdf5(err, "write values");
}

/* HDF5 allocates on the first write, and fills the whole dataset then; the driver drops all that.
 */
static bool allocate_unfilled(struct weld_objects *objects, struct weld_object *object,
                              struct weld_error *err)
{
    hsize_t corner[WELD_MAX_RANK] = {0}, one[WELD_MAX_RANK];
    for (int i = 0; i < WELD_MAX_RANK; i++)
        one[i] = 1;
    g_autofree void *element = g_malloc0(object->dataset->type->size);
    objects->driver.muted = true;
    objects->driver.muted_end = 0;
    bool ok = write_box(object, corner, one, element, err);
    objects->driver.muted = false;
    return ok;
}

bool weld_content_address(struct weld_objects *objects, uint64_t id, uint64_t *address,
                          uint64_t *size, struct weld_error *err)
{
    struct weld_object *object = get_dataset(objects, id, err);
    if (!object)
        return false;
    *size = weld_dataset_bytes(object->dataset);
    if (!object->data_address && *size > 0 && object->dataset->layout == H5D_CONTIGUOUS &&
        weld_type_is_plain(object->dataset->type)) {
        if (H5Dget_storage_size(object->handle) == 0 && !allocate_unfilled(objects, object, err))
            return false;
        if ((object->data_address = H5Dget_offset(object->handle)) == HADDR_UNDEF)
            return weld_fail_hdf5(err, "find dataset's storage");
    }
    *address = object->data_address;
    return true;
}

bool weld_apply_block(struct weld_objects *objects, const struct weld_message *message,
                      struct weld_error *err)
{
    struct weld_object *object = get_dataset(objects, message->id, err);
    if (!object)
        return false;
    uint64_t address, size = weld_dataset_bytes(object->dataset);
    if (weld_type_is_plain(object->dataset->type) && message->number == 0 &&
        message->payload.size == size && size > 0)
        return H5Dwrite(object->handle, object->dataset->type->id, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                        message->payload.data) >= 0 ||
               weld_fail_hdf5(err, "write block");
    if (!weld_content_address(objects, message->id, &address, &size, err))
        return false;
    if (!address || message->number > size || message->payload.size > size - message->number)
        return weld_fail(err, "a block does not fit its dataset");
    weld_store_write(&objects->driver.store, message->payload.data, message->payload.size,
                     address + message->number);
    return true;
}

bool weld_apply_values(struct weld_objects *objects, const struct weld_message *message,
                       struct weld_error *err)
{
    struct weld_object *object = get_dataset(objects, message->id, err);
    if (!object)
        return false;
    const struct weld_dataset *dataset = object->dataset;
    bool fits = message->rank == dataset->rank;
    for (int i = 0; fits && i < dataset->rank; i++)
        fits = message->start[i] < dataset->dims[i] &&
               message->count[i] <= dataset->dims[i] - message->start[i];
    if (!fits)
        return weld_fail(err, "values lie outside their dataset");
    size_t count = weld_element_count(message->rank, message->count);
    g_auto(weld_arena) arena = {0};
    g_auto(weld_resolver) resolver = {.objects = objects};
    void *live = weld_values_decode(dataset->type, message->payload, count, &arena, err);
    return live && weld_references_resolve(&resolver, dataset->type, live, count, err) &&
           write_box(object, message->start, message->count, live, err);
}

static bool drop_unnamed(struct weld_objects *objects, uint64_t address, struct weld_error *err)
{
    const struct weld_redo *redo = objects->driver.store.redo;
    weld_hid dataset = redo && address < redo->old_bytes ? H5Oopen_by_addr(objects->file, address)
                                                         : H5I_INVALID_HID;
    weld_hid type = H5Dget_type(dataset);
    return (H5Tequal(type, H5T_STD_U8LE) > 0 && H5Odecr_refcount(dataset) >= 0 &&
            H5Dclose(weld_hid_steal(&dataset)) >= 0) ||
           weld_fail_hdf5(err, "replace provenance");
}

bool weld_content_unnamed(struct weld_objects *objects, struct weld_bytes bytes, uint64_t *address,
                          struct weld_error *err)
{
    if (*address && !drop_unnamed(objects, *address, err))
        return false;
    weld_hid space = weld_space_create(1, (hsize_t[]){bytes.size}, NULL);
    weld_hid list = H5Pcreate(H5P_DATASET_CREATE);
    weld_order_set(list, false, 0);
    weld_hid dataset = H5Dcreate_anon(objects->file, H5T_STD_U8LE, space, list, H5P_DEFAULT);
    H5O_info_t info;
    if (dataset < 0 || H5Oincr_refcount(dataset) < 0 ||
        H5Dwrite(dataset, H5T_STD_U8LE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                 bytes.size ? bytes.data : "") < 0 ||
        H5Oget_info2(dataset, &info, H5O_INFO_BASIC) < 0 || H5Dclose(weld_hid_steal(&dataset)) < 0)
        return weld_fail_hdf5(err, "store provenance");
    *address = info.addr;
    return true;
}
