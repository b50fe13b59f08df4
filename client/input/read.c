/* Reads values and attributes through plain HDF5. */
#include "client/input/read.h"
#include "client/input/references.h"
#include "proto/base/activity.h"
#include "proto/data/user_link.h"

static void *allocate(size_t size, void *arena)
{
    return weld_arena_alloc(arena, size);
}

static void keep(void *memory [[maybe_unused]], void *arena [[maybe_unused]])
{
}

bool weld_read_stored_bytes(hid_t dataset, uint64_t *bytes, struct weld_error *err)
{
    /* Zero is also HDF5's answer to a damaged index, which must not pass for a dataset of fill. */
    return (*bytes = H5Dget_storage_size(dataset)) > 0 || H5Eget_num(H5E_DEFAULT) == 0 ||
           weld_fail_hdf5(err, "list chunks");
}

bool weld_read_box(struct weld_files *files, const struct weld_input *input, hid_t dataset,
                   const struct weld_type *type, int rank, const hsize_t *start,
                   const hsize_t *step, const hsize_t *count, void *live, struct weld_arena *arena,
                   struct weld_error *err)
{
    weld_hid memory = weld_space_create(rank, count, NULL);
    weld_hid space = H5Dget_space(dataset);
    weld_hid transfer = weld_type_is_plain(type) ? H5P_DEFAULT : H5Pcreate(H5P_DATASET_XFER);
    size_t elements = weld_element_count(rank, count);
    if (transfer != H5P_DEFAULT) {
        H5Pset_vlen_mem_manager(transfer, allocate, arena, keep, NULL);
        /* The default would be a MiB, cleared for each call. */
        H5Pset_buffer(transfer, MAX(MIN(4 * elements * type->size, WELD_MIB), 4 * type->size), NULL,
                      NULL);
    }
    if ((rank > 0 && H5Sselect_hyperslab(space, H5S_SELECT_SET, start, step, count, NULL) < 0) ||
        H5Dread(dataset, type->id, memory, space, transfer, live) < 0)
        return weld_fail_hdf5(err, "read values");
    return weld_references_to_paths(files, input, dataset, type, live, elements, arena, err);
}

struct attribute_reader {
    struct weld_files *files;
    const struct weld_input *input;
    struct weld_arena *arena;
    GArray *found;
    struct weld_error *err;
};

static bool read_attribute(struct attribute_reader *reader, hid_t object,
                           struct weld_attribute *attribute)
{
    struct weld_error *err = reader->err;
    weld_hid handle = H5Aopen(object, attribute->name, H5P_DEFAULT);
    if (handle < 0)
        return weld_fail_hdf5(err, "open");
    weld_hid type = H5Aget_type(handle);
    weld_hid space = H5Aget_space(handle);
    if (!(attribute->type = weld_type_of(type, err)))
        return false;
    hsize_t dims[WELD_MAX_RANK];
    attribute->committed = weld_committed_address(type);
    attribute->rank = weld_space_shape(space, dims, NULL);
    attribute->dims = attribute->rank > 0
                          ? weld_arena_copy(reader->arena, dims, attribute->rank * sizeof *dims)
                          : NULL;
    size_t count = weld_attribute_count(attribute),
           bytes = weld_product(count, attribute->type->size);
    if (bytes > WELD_MAX_ATTRIBUTE_BYTES)
        return weld_fail(err, "it is over the limit of 1 GiB");
    void *live = weld_arena_alloc(reader->arena, bytes);
    attribute->value = (struct weld_bytes){live, bytes};
    if (count > 0 && H5Aread(handle, attribute->type->id, live) < 0)
        return weld_fail_hdf5(err, "read");
    if (weld_type_is_plain(attribute->type))
        return true;
    bool ok = weld_references_to_paths(reader->files, reader->input, object, attribute->type, live,
                                       count, reader->arena, err);
    if (ok)
        attribute->value = weld_values_kept(reader->arena, attribute->type, live, count);
    weld_values_reclaim(attribute->type, live, count);
    return ok;
}

static herr_t on_attribute(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    struct attribute_reader *reader = context;
    struct weld_attribute attribute = {.name = weld_arena_text(reader->arena, name),
                                       .utf8_name = info->cset == H5T_CSET_UTF8};
    weld_activity_step();
    if (!read_attribute(reader, object, &attribute))
        return !weld_fail_in(reader->err, "attribute %s", name);
    g_array_append_val(reader->found, attribute);
    return 0;
}

bool weld_read_attributes(struct weld_files *files, const struct weld_input *input, hid_t object,
                          unsigned order, struct weld_attributes *list, struct weld_arena *arena,
                          struct weld_error *err)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct weld_attribute));
    struct attribute_reader reader = {files, input, arena, found, err};
    bool tracked = order & WELD_ATTRIBUTES_TRACKED;
    herr_t status =
        H5Aiterate2(object, tracked ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME,
                    tracked ? H5_ITER_INC : H5_ITER_NATIVE, NULL, on_attribute, &reader);
    if (status != 0)
        return status < 0 ? weld_fail_hdf5(err, "list attributes") : false;
    *list = (struct weld_attributes){
        found->len, weld_arena_copy(arena, found->data, found->len * sizeof *list->items)};
    return true;
}

const char *weld_read_comment(hid_t object, struct weld_arena *arena)
{
    ssize_t length = H5Oget_comment(object, NULL, 0);
    char *comment = length > 0 ? weld_arena_alloc(arena, length + 1) : NULL;
    return comment && H5Oget_comment(object, comment, length + 1) > 0 ? comment : NULL;
}

struct link_reader {
    GArray *found;
    struct weld_arena *arena;
    bool by_name;
};

static herr_t on_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    struct link_reader *reader = context;
    struct weld_link link = {
        weld_arena_text(reader->arena, name), info->cset == H5T_CSET_UTF8, info->type, 0, {0}};
    H5L_info_t told;
    weld_activity_step();
    const GArray *found = reader->found;
    if (!weld_link_name_is_sound(name) ||
        (reader->by_name && found->len > 0 &&
         strcmp(g_array_index(found, struct weld_link, found->len - 1).name, name) >= 0))
        return 1;
    if (info->type > H5L_TYPE_EXTERNAL) {
        if (!weld_user_link_register(info->type) ||
            H5Lget_info(group, name, &told, H5P_DEFAULT) < 0)
            return -1;
        info = &told;
    }
    if (info->type == H5L_TYPE_HARD) {
        link.address = info->u.address;
    } else {
        /* Two more zeros end the strings in it, whatever it holds. */
        void *value = weld_arena_alloc(reader->arena, info->u.val_size + 2);
        link.value = (struct weld_bytes){value, info->u.val_size};
        if (info->u.val_size > 0 &&
            H5Lget_val(group, name, value, info->u.val_size, H5P_DEFAULT) < 0)
            return -1;
    }
    g_array_append_val(reader->found, link);
    return 0;
}

GArray *weld_read_links(hid_t group, unsigned order, struct weld_arena *arena,
                        struct weld_error *err)
{
    struct link_reader reader = {g_array_new(false, false, sizeof(struct weld_link)), arena,
                                 !(order & WELD_LINKS_TRACKED)};
    herr_t status = H5Literate(group, reader.by_name ? H5_INDEX_NAME : H5_INDEX_CRT_ORDER,
                               H5_ITER_INC, NULL, on_link, &reader);
    if (status == 0)
        return reader.found;
    weld_error_set(err, status < 0 ? WELD_CAUSE_HDF5 : WELD_CAUSE_GIVEN,
                   status < 0 ? "list links" : "the names of its links are damaged");
    g_array_unref(reader.found);
    return NULL;
}

unsigned weld_read_order(hid_t object, bool is_group)
{
    weld_hid list = is_group ? H5Gget_create_plist(object) : H5Tget_create_plist(object);
    return weld_order_of(list, is_group);
}
