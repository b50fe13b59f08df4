/* The description of a dataset. */
#include "proto/data/dataset.h"
#include "proto/data/values.h"
#include <stdckdint.h>
#include <string.h>

uint64_t weld_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return ckd_mul(&product, a, b) ? UINT64_MAX : product;
}

uint64_t weld_element_count(int rank, const hsize_t *dims)
{
    uint64_t count = rank != WELD_NULL_RANK;
    for (int i = 0; i < rank; i++)
        count = weld_product(count, dims[i]);
    return count;
}

uint64_t weld_dataset_bytes(const struct weld_dataset *dataset)
{
    return weld_product(weld_element_count(dataset->rank, dataset->dims), dataset->type->size);
}

uint64_t weld_chunk_bytes(const struct weld_dataset *dataset)
{
    return weld_product(weld_element_count(dataset->rank, dataset->chunk), dataset->type->size);
}

char *weld_shape_text(int rank, const hsize_t *dims)
{
    if (rank <= 0)
        return g_strdup(rank == 0 ? "scalar" : "null");
    GString *text = g_string_new("(");
    for (int i = 0; i < rank; i++)
        g_string_append_printf(text, "%llu%s", (unsigned long long)dims[i],
                               i + 1 < rank ? ", " : ")");
    return g_string_free(text, false);
}

void weld_dataset_init(struct weld_dataset *dataset, const struct weld_type *type, int rank,
                       const hsize_t *dims)
{
    *dataset = (struct weld_dataset){.type = type,
                                     .pipeline = weld_pipeline_make(NULL, 0),
                                     .rank = rank,
                                     .layout = H5D_CONTIGUOUS,
                                     .fill_state = H5D_FILL_VALUE_DEFAULT,
                                     .fill_time = H5D_FILL_TIME_IFSET};
    for (int i = 0; i < rank; i++)
        dataset->dims[i] = dataset->max[i] = dims[i];
}

unsigned weld_order_of(hid_t creation_list, bool is_group)
{
    unsigned links = 0, attributes = 0;
    if (is_group)
        H5Pget_link_creation_order(creation_list, &links);
    H5Pget_attr_creation_order(creation_list, &attributes);
    return links | attributes << 2;
}

bool weld_order_set(hid_t creation_list, bool is_group, unsigned order)
{
    return (!is_group || H5Pset_link_creation_order(creation_list, order & 3) >= 0) &&
           H5Pset_attr_creation_order(creation_list, order >> 2) >= 0 &&
           H5Pset_obj_track_times(creation_list, false) >= 0;
}

uint64_t weld_committed_address(hid_t type)
{
    H5O_info_t info;
    return H5Tcommitted(type) > 0 && H5Oget_info2(type, &info, H5O_INFO_BASIC) >= 0 ? info.addr : 0;
}

static bool describe_fill(hid_t list, struct weld_dataset *dataset, struct weld_arena *arena,
                          struct weld_error *err)
{
    if (H5Pfill_value_defined(list, &dataset->fill_state) < 0 ||
        H5Pget_fill_time(list, &dataset->fill_time) < 0)
        return weld_fail_hdf5(err, "read fill value");
    if (dataset->fill_state != H5D_FILL_VALUE_USER_DEFINED)
        return true;
    /* The only useful fill for a reference is null, which is the default. */
    if (dataset->type->has_reference) {
        dataset->fill_state = H5D_FILL_VALUE_DEFAULT;
        return true;
    }
    g_autofree void *value = g_malloc0(dataset->type->size);
    if (H5Pget_fill_value(list, dataset->type->id, value) < 0)
        return weld_fail_hdf5(err, "read fill value");
    dataset->fill = weld_values_kept(arena, dataset->type, value, 1);
    weld_values_reclaim(dataset->type, value, 1);
    return true;
}

int weld_space_shape(hid_t space, hsize_t *dims, hsize_t *max)
{
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        return WELD_NULL_RANK;
    int rank = H5Sget_simple_extent_dims(space, dims, max);
    return MAX(0, rank);
}

bool weld_dataset_is_consistent(const struct weld_dataset *dataset)
{
    for (int i = 0; i < dataset->rank; i++)
        if (dataset->dims[i] > dataset->max[i] || dataset->dims[i] > INT64_MAX / 2 ||
            (dataset->layout == H5D_CHUNKED && dataset->chunk[i] == 0))
            return false;
    return (unsigned)dataset->fill_time <= H5D_FILL_TIME_IFSET &&
           (dataset->layout != H5D_CHUNKED ||
            (dataset->rank > 0 && weld_chunk_bytes(dataset) <= WELD_MAX_CHUNK_BYTES));
}

bool weld_stored_size_fits(uint64_t filter_count, uint32_t filter_mask, uint64_t size,
                           uint64_t chunk_bytes)
{
    uint64_t all_filters = (UINT64_C(1) << MIN(filter_count, WELD_MAX_FILTERS)) - 1;
    return size > 0 && ((filter_mask & all_filters) != all_filters || size == chunk_bytes);
}

bool weld_dataset_describe(hid_t open, struct weld_dataset *dataset, uint64_t *committed,
                           struct weld_arena *arena, struct weld_error *err)
{
    /* The list comes first: finding a virtual dataset's extent rewrites its mappings. */
    weld_hid list = H5Dget_create_plist(open);
    if (list < 0)
        return weld_fail_hdf5(err, "read dataset's settings");
    weld_hid type = H5Dget_type(open);
    weld_hid space = H5Dget_space(open);
    if (type < 0 || space < 0)
        return weld_fail_hdf5(err, "read dataset's type and shape");
    *dataset =
        (struct weld_dataset){.layout = H5Pget_layout(list), .order = weld_order_of(list, false)};
    *committed = weld_committed_address(type);
    dataset->rank = weld_space_shape(space, dataset->dims, dataset->max);
    dataset->external = dataset->layout == H5D_CONTIGUOUS && H5Pget_external_count(list) > 0;
    if (!(dataset->type = weld_type_of(type, err)) ||
        !(dataset->pipeline = weld_pipeline_of(list, err)))
        return false;
    bool whole = dataset->layout != H5D_CHUNKED ||
                 (H5Pget_chunk(list, WELD_MAX_RANK, dataset->chunk) == dataset->rank &&
                  H5Pget_chunk_opts(list, &dataset->chunk_options) >= 0);
    return describe_fill(list, dataset, arena, err) &&
           ((whole && weld_dataset_is_consistent(dataset)) ||
            weld_fail(err, "its description is damaged, or a chunk is over the limit of 4 GiB"));
}

hid_t weld_space_create(int rank, const hsize_t *dims, const hsize_t *max)
{
    if (rank <= 0)
        return H5Screate(rank == 0 ? H5S_SCALAR : H5S_NULL);
    return H5Screate_simple(rank, dims, max);
}

static bool set_chunks(hid_t list, const struct weld_dataset *dataset)
{
    if (H5Pset_chunk(list, dataset->rank, dataset->chunk) < 0 ||
        (dataset->chunk_options && H5Pset_chunk_opts(list, dataset->chunk_options) < 0))
        return false;
    for (int i = 0; i < dataset->pipeline->count; i++) {
        const struct weld_filter *filter = &dataset->pipeline->filters[i];
        /* Before 2.0, HDF5 refuses a mandatory filter on variable-length data. */
        unsigned flags = weld_type_is_plain(dataset->type) ? filter->flags : H5Z_FLAG_OPTIONAL;
        if (H5Pset_filter(list, filter->id, flags, filter->value_count, filter->values) < 0)
            return false;
    }
    return true;
}

hid_t weld_dataset_creation_list(const struct weld_dataset *dataset, struct weld_error *err)
{
    g_auto(weld_arena) arena = {0};
    void *fill = NULL;
    if (dataset->fill_state == H5D_FILL_VALUE_USER_DEFINED &&
        !(fill = weld_values_decode(dataset->type, dataset->fill, 1, &arena, err)))
        return H5I_INVALID_HID;
    weld_hid list = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_layout(list, dataset->layout) >= 0 && weld_order_set(list, false, dataset->order) &&
        (dataset->layout != H5D_CHUNKED || set_chunks(list, dataset)) &&
        H5Pset_fill_time(list, dataset->fill_time) >= 0 &&
        (dataset->fill_state == H5D_FILL_VALUE_DEFAULT ||
         H5Pset_fill_value(list, dataset->type->id, fill) >= 0))
        return weld_hid_steal(&list);
    weld_error_set(err, WELD_CAUSE_HDF5, "apply dataset's settings");
    return H5I_INVALID_HID;
}

bool weld_datasets_stored_alike(const struct weld_dataset *a, const struct weld_dataset *b)
{
    return a->type == b->type && a->pipeline == b->pipeline && a->layout == b->layout &&
           a->rank == b->rank && a->chunk_options == b->chunk_options && a->order == b->order &&
           a->fill_state == b->fill_state && a->fill_time == b->fill_time &&
           weld_bytes_equal(a->fill, b->fill) &&
           (a->layout != H5D_CHUNKED || weld_dims_equal(a->rank, a->chunk, b->chunk));
}

bool weld_dims_equal(int rank, const hsize_t *a, const hsize_t *b)
{
    return rank <= 0 || memcmp(a, b, rank * sizeof *a) == 0;
}

void weld_put_dataset(GString *out, const struct weld_dataset *dataset)
{
    weld_put_bytes(out, dataset->type->encoded);
    weld_put_bytes(out, dataset->pipeline->encoded);
    weld_put_uints(out,
                   (hsize_t[]){dataset->rank + 1, dataset->layout, dataset->external,
                               dataset->chunk_options, dataset->order, dataset->fill_state,
                               dataset->fill_time},
                   7);
    weld_put_bytes(out, dataset->fill);
    weld_put_uints(out, dataset->dims, dataset->rank);
    weld_put_uints(out, dataset->max, dataset->rank);
    weld_put_uints(out, dataset->chunk, dataset->layout == H5D_CHUNKED ? dataset->rank : 0);
}

bool weld_get_dataset(struct weld_cursor *in, struct weld_dataset *dataset, struct weld_error *err)
{
    *dataset = (struct weld_dataset){.type = weld_type_decode(weld_get_bytes(in), err)};
    if (!dataset->type || !(dataset->pipeline = weld_pipeline_decode(weld_get_bytes(in), err)))
        return false;
    dataset->rank = (int)weld_get_up_to(in, WELD_MAX_RANK + 1) - 1;
    dataset->layout = weld_get_up_to(in, H5D_VIRTUAL);
    dataset->external = weld_get_uint(in);
    dataset->chunk_options = weld_get_up_to(in, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    dataset->order = weld_get_up_to(in, WELD_ALL_ORDERS);
    dataset->fill_state = weld_get_up_to(in, H5D_FILL_VALUE_USER_DEFINED);
    dataset->fill_time = weld_get_up_to(in, H5D_FILL_TIME_IFSET);
    dataset->fill = weld_get_bytes(in);
    weld_get_uints(in, dataset->dims, dataset->rank);
    weld_get_uints(in, dataset->max, dataset->rank);
    weld_get_uints(in, dataset->chunk, dataset->layout == H5D_CHUNKED ? dataset->rank : 0);
    in->bad |= dataset->type->has_reference && dataset->fill_state == H5D_FILL_VALUE_USER_DEFINED;
    return (!in->bad && weld_dataset_is_consistent(dataset)) ||
           weld_fail(err, "malformed description of a dataset");
}
