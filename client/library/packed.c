/* Finds items in a packed file. */
#include "client/library/packed.h"
#include "client/pack/format.h"

struct descriptors {
    char *data;
    uint64_t *rows;
};

static void free_descriptors(void *data)
{
    g_free(((struct descriptors *)data)->data);
    g_free(((struct descriptors *)data)->rows);
    g_free(data);
}

static bool read_paths(struct weld_packed *packed, hid_t file, struct weld_error *err)
{
    weld_hid dataset = H5Dopen2(file, WELD_PACK_PATHS, H5P_DEFAULT);
    weld_hid type = H5Dget_type(dataset);
    weld_hid space = H5Dget_space(dataset);
    if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0)
        return weld_fail(err, "this is not a file that `h5weld pack` made");
    packed->count = H5Sget_simple_extent_npoints(space);
    packed->width = H5Tget_size(type);
    g_autofree char *paths = g_try_malloc(weld_product(packed->count + 1, packed->width));
    if (!paths || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, paths) < 0)
        return weld_fail_hdf5(err, "read /" WELD_PACK_PATHS);
    packed->paths = g_steal_pointer(&paths);
    packed->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_descriptors);
    return true;
}

static const struct descriptors *descriptors_of(struct weld_packed *packed, hid_t file,
                                                const char *name, struct weld_error *err)
{
    struct descriptors *known = g_hash_table_lookup(packed->names, name);
    if (known)
        return known;
    g_autofree char *path = g_strconcat("/" WELD_PACK_INDEX "/", name, NULL);
    g_autofree uint64_t *rows = g_new(uint64_t, 2 * packed->count + 1);
    weld_hid dataset = H5Dopen2(file, path, H5P_DEFAULT);
    weld_hid memory = weld_space_create(2, (hsize_t[]){packed->count, 2}, NULL);
    if (dataset < 0 ||
        H5Dread(dataset, H5T_NATIVE_UINT64, memory, H5S_ALL, H5P_DEFAULT, rows) < 0) {
        weld_error_set(err, WELD_CAUSE_HDF5, "read %s", path);
        return NULL;
    }
    known = g_new(struct descriptors, 1);
    *known = (struct descriptors){g_strconcat("/" WELD_PACK_DATA "/", name, NULL),
                                  g_steal_pointer(&rows)};
    g_hash_table_insert(packed->names, g_strdup(name), known);
    return known;
}

bool weld_packed_find(struct weld_packed *packed, hid_t file, const char *item, const char *name,
                      struct weld_item_rows *rows, struct weld_error *err)
{
    const struct descriptors *descriptors = packed->paths || read_paths(packed, file, err)
                                                ? descriptors_of(packed, file, name, err)
                                                : NULL;
    if (!descriptors)
        return false;
    /* Every path begins with a slash, which the caller may leave out. */
    item += item[0] == '/';
    for (size_t low = 0, high = strlen(item) < packed->width ? packed->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = strncmp(item, packed->paths + middle * packed->width + 1, packed->width - 1);
        if (order == 0) {
            *rows = (struct weld_item_rows){descriptors->data, descriptors->rows[2 * middle],
                                            descriptors->rows[2 * middle + 1]};
            return true;
        }
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return weld_fail(err, "there is no such item");
}

void weld_packed_fini(struct weld_packed *packed)
{
    g_free(packed->paths);
    g_clear_pointer(&packed->names, g_hash_table_unref);
}
