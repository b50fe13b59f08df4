/* Turns an input's references into paths in the output. */
#include "client/input/references.h"
#include "client/input/driver.h"
#include "proto/base/activity.h"
#include "proto/data/selection.h"
#include <string.h>

struct translation {
    struct weld_files *files;
    const struct weld_input *input;
    hid_t object;
    struct weld_arena *arena;
};

static herr_t note_path(hid_t group [[maybe_unused]], const char *name, const H5L_info_t *info,
                        void *context)
{
    struct weld_files *files = context;
    weld_activity_step();
    if (info->type == H5L_TYPE_HARD &&
        !g_hash_table_contains(files->paths, GSIZE_TO_POINTER(info->u.address)))
        g_hash_table_insert(files->paths, GSIZE_TO_POINTER(info->u.address),
                            g_strconcat(files->mapped->nest, "/", name, NULL));
    return 0;
}

/* Asking HDF5 for each name would search the whole file each time. */
static bool map_paths(struct translation *translation, struct weld_error *err)
{
    struct weld_files *files = translation->files;
    const struct weld_input *input = translation->input;
    if (files->mapped == input)
        return true;
    g_clear_pointer(&files->paths, g_hash_table_unref);
    files->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    files->mapped = input;
    const char *root = input->root ? input->root : "/";
    H5O_info_t info;
    if (H5Oget_info_by_name2(translation->object, root, &info, H5O_INFO_BASIC, H5P_DEFAULT) < 0)
        return weld_fail_hdf5(err, "follow references");
    g_hash_table_insert(files->paths, GSIZE_TO_POINTER(info.addr),
                        g_strdup(*input->nest ? input->nest : "/"));
    return info.type != H5O_TYPE_GROUP ||
           H5Lvisit_by_name(translation->object, root, H5_INDEX_NAME, H5_ITER_INC, note_path, files,
                            H5P_DEFAULT) >= 0 ||
           weld_fail_hdf5(err, "follow references");
}

static uint64_t address_of(hid_t target)
{
    H5O_info_t info;
    return target >= 0 && H5Oget_info2(target, &info, H5O_INFO_BASIC) >= 0 ? info.addr : 0;
}

static bool keep_region(hid_t space, struct weld_reference *reference, struct weld_arena *arena,
                        struct weld_error *err)
{
    g_autoptr(GString) region = g_string_new(NULL);
    if (!weld_put_selection(region, space, err))
        return false;
    reference->region = weld_bytes_kept(arena, weld_bytes_of(region));
    return true;
}

#if H5_VERSION_GE(1, 12, 0)

static bool read_any(struct translation *translation, void *slot, struct weld_reference *reference,
                     uint64_t *address, struct weld_error *err)
{
    H5R_ref_t stored;
    memcpy(&stored, slot, sizeof stored);
    H5R_type_t kind = H5Rget_type(&stored);
    weld_hid target = H5Ropen_object(&stored, H5P_DEFAULT, H5P_DEFAULT);
    H5O_info_t here, there;
    bool ok = target < 0 ||
              (H5Oget_info2(translation->object, &here, H5O_INFO_BASIC) >= 0 &&
               H5Oget_info2(target, &there, H5O_INFO_BASIC) >= 0 && here.fileno == there.fileno) ||
              weld_fail(err, "references into other files are not supported");
    *address = address_of(target);
    if (ok && *address && kind == H5R_DATASET_REGION2) {
        weld_hid space = H5Ropen_region(&stored, H5P_DEFAULT, H5P_DEFAULT);
        ok = keep_region(space, reference, translation->arena, err);
    } else if (kind == H5R_ATTR) {
        size_t size = H5Rget_attr_name(&stored, NULL, 0) + 1;
        char *name = weld_arena_alloc(translation->arena, size);
        H5Rget_attr_name(&stored, name, size);
        reference->attribute = name;
    }
    H5Rdestroy(&stored);
    return ok;
}

#else

static uint64_t number_at(const unsigned char *bytes, int size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return GUINT64_FROM_LE(number);
}

/* An entry of a global heap: an index, its size, and its bytes, each padded to 8. */
static bool read_heap_entry(struct translation *translation, const unsigned char *id,
                            struct weld_bytes *entry, struct weld_error *err)
{
    weld_hid file = H5Iget_file_id(translation->object);
    unsigned char head[16];
    for (uint64_t at = translation->input->user_block_bytes + number_at(id, 8) + sizeof head;;
         at += sizeof head + (entry->size + 7) / 8 * 8) {
        if (!weld_raw_read(weld_raw_of(file), at, sizeof head, head, err))
            return false;
        entry->size = number_at(head + 8, 8);
        if (number_at(head, 2) == 0 || entry->size > WELD_MAX_ATTRIBUTE_BYTES)
            return weld_fail(err, "a reference is damaged");
        if (number_at(head, 2) == number_at(id + 8, 4)) {
            void *bytes = weld_arena_alloc(translation->arena, entry->size);
            entry->data = bytes;
            return weld_raw_read(weld_raw_of(file), at + sizeof head, entry->size, bytes, err);
        }
    }
}

static bool read_any(struct translation *translation, void *slot, struct weld_reference *reference,
                     uint64_t *address, struct weld_error *err)
{
    const unsigned char *stored = slot;
    struct weld_bytes entry = {stored + 2, 1 + sizeof *address};
    if (stored[0] != WELD_DRAFT_OBJECT && !read_heap_entry(translation, stored + 6, &entry, err))
        return false;
    const unsigned char *bytes = entry.data;
    if (stored[1] != 0 || entry.size <= sizeof *address || bytes[0] != sizeof *address)
        return weld_fail(err, "this reference needs an h5weld built with HDF5 1.12 or later");
    *address = number_at(bytes + 1, sizeof *address);
    size_t size = entry.size - sizeof *address;
    char *draft = weld_arena_copy(translation->arena, bytes + sizeof *address, size);
    draft[0] = (char)stored[0];
    reference->draft = (struct weld_bytes){draft, size};
    return true;
}

#endif

static bool read_slot(struct translation *translation, enum weld_slot_kind kind, void *slot,
                      struct weld_reference *reference, uint64_t *address, struct weld_error *err)
{
    static const char null[WELD_ANY_REFERENCE_BYTES];
    if (kind == WELD_SLOT_OBJECT_REFERENCE) {
        memcpy(address, slot, sizeof *address);
        return true;
    }
    if (memcmp(slot, null,
               kind == WELD_SLOT_ANY_REFERENCE ? sizeof null : sizeof(hdset_reg_ref_t)) == 0)
        return true;
    if (kind == WELD_SLOT_ANY_REFERENCE)
        return read_any(translation, slot, reference, address, err);
    weld_hid target = H5Rdereference2(translation->object, H5P_DEFAULT, H5R_DATASET_REGION, slot);
    weld_hid space = target >= 0 ? H5Rget_region(translation->object, H5R_DATASET_REGION, slot)
                                 : H5I_INVALID_HID;
    *address = address_of(target);
    return !*address || keep_region(space, reference, translation->arena, err);
}

static bool translate(void *context, enum weld_slot_kind kind, void *slot, struct weld_error *err)
{
    struct translation *translation = context;
    struct weld_files *files = translation->files;
    struct weld_reference found = {0};
    uint64_t address = 0;
    weld_activity_step();
    if (!read_slot(translation, kind, slot, &found, &address, err) ||
        (address && !map_paths(translation, err)))
        return false;
    const char *path =
        address ? g_hash_table_lookup(files->paths, GSIZE_TO_POINTER(address)) : NULL;
    found.path = path ? weld_arena_text(translation->arena, path) : NULL;
    const struct weld_reference *reference =
        path ? weld_arena_copy(translation->arena, &found, sizeof found) : NULL;
    if (reference && files->place && !translation->input->is_result &&
        !files->place(files->place_context, translation->input, &reference, translation->arena,
                      err))
        return false;
    weld_reference_store(slot, reference);
    return true;
}

bool weld_references_to_paths(struct weld_files *files, const struct weld_input *input,
                              hid_t object, const struct weld_type *type, void *elements,
                              size_t count, struct weld_arena *arena, struct weld_error *err)
{
    return weld_values_each_reference(type, elements, count, translate,
                                      &(struct translation){files, input, object, arena}, err);
}
