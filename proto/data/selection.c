/* A dataspace's selection, as checked fields. */
#include "proto/data/selection.h"
#include "proto/data/dataset.h"

/* A selection is its kind, its rank, a count, and that many points or blocks. A block is start,
 * stride, count and size on each axis. */
static void put_block(GString *out, int rank, const hsize_t *start, const hsize_t *stride,
                      const hsize_t *count, const hsize_t *size)
{
    for (int i = 0; i < rank; i++)
        weld_put_uints(
            out,
            (hsize_t[]){start[i], stride ? stride[i] : 1, count ? count[i] : 1, size ? size[i] : 1},
            4);
}

bool weld_put_selection(GString *out, hid_t space, struct weld_error *err)
{
    H5S_sel_type kind = H5Sget_select_type(space);
    int rank = H5Sget_simple_extent_ndims(space);
    if (kind < 0 || rank < 0)
        return weld_fail_hdf5(err, "read selection");
    weld_put_uint(out, kind);
    weld_put_uint(out, rank);
    if (kind == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0) {
        hsize_t slab[4][WELD_MAX_RANK];
        H5Sget_regular_hyperslab(space, slab[0], slab[1], slab[2], slab[3]);
        weld_put_uint(out, 1);
        put_block(out, rank, slab[0], slab[1], slab[2], slab[3]);
        return true;
    }
    hssize_t count = kind == H5S_SEL_POINTS       ? H5Sget_select_elem_npoints(space)
                     : kind == H5S_SEL_HYPERSLABS ? H5Sget_select_hyper_nblocks(space)
                                                  : 0;
    g_autofree hsize_t *list = g_new(hsize_t, 2 * MAX(count, 1) * MAX(rank, 1));
    if (count < 0 ||
        (kind == H5S_SEL_POINTS && H5Sget_select_elem_pointlist(space, 0, count, list) < 0) ||
        (kind == H5S_SEL_HYPERSLABS && H5Sget_select_hyper_blocklist(space, 0, count, list) < 0))
        return weld_fail_hdf5(err, "read selection");
    weld_put_uint(out, count);
    for (hssize_t i = 0; i < count; i++) {
        if (kind == H5S_SEL_POINTS) {
            weld_put_uints(out, list + i * rank, rank);
            continue;
        }
        hsize_t *first = list + 2 * i * rank, *size = first + rank;
        for (int axis = 0; axis < rank; axis++)
            size[axis] -= first[axis] - 1;
        put_block(out, rank, first, NULL, NULL, size);
    }
    return true;
}

static bool get_block(struct weld_cursor *in, hid_t space, int rank, const hsize_t *dims,
                      const hsize_t *shift)
{
    hsize_t slab[4][WELD_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        for (int i = 0; i < 4; i++)
            slab[i][axis] = weld_get_up_to(in, INT64_MAX / 4);
        slab[0][axis] += shift ? shift[axis] : 0;
        uint64_t span = weld_product(MAX(slab[2][axis], 1) - 1, slab[1][axis]);
        in->bad |= span > dims[axis] || slab[0][axis] + span + slab[3][axis] > dims[axis];
    }
    return !in->bad &&
           H5Sselect_hyperslab(space, H5S_SELECT_OR, slab[0], slab[1], slab[2], slab[3]) >= 0;
}

bool weld_get_selection(struct weld_cursor *in, hid_t space, const hsize_t *shift,
                        struct weld_error *err)
{
    hsize_t dims[WELD_MAX_RANK], point[WELD_MAX_RANK];
    H5S_sel_type kind = weld_get_up_to(in, H5S_SEL_ALL);
    int rank = (int)weld_get_up_to(in, WELD_MAX_RANK);
    size_t count = weld_get_count(in);
    bool ok = H5Sget_simple_extent_dims(space, dims, NULL) == rank && (rank > 0 || count == 0) &&
              (kind == H5S_SEL_ALL ? H5Sselect_all(space) : H5Sselect_none(space)) >= 0;
    for (size_t i = 0; ok && i < count; i++) {
        if (kind != H5S_SEL_POINTS) {
            ok = get_block(in, space, rank, dims, shift);
            continue;
        }
        weld_get_uints(in, point, rank);
        for (int axis = 0; shift && axis < rank; axis++)
            point[axis] += shift[axis];
        ok = !in->bad &&
             H5Sselect_elements(space, i ? H5S_SELECT_APPEND : H5S_SELECT_SET, 1, point) >= 0;
    }
    return (ok && !in->bad) || weld_fail(err, "a selection does not fit its dataset");
}

void weld_put_box_selection(GString *out, int rank, const hsize_t *start, const hsize_t *step,
                            const hsize_t *count)
{
    weld_put_uints(out, (hsize_t[]){rank ? H5S_SEL_HYPERSLABS : H5S_SEL_ALL, rank, rank > 0}, 3);
    put_block(out, rank, start, step, step ? count : NULL, step ? NULL : count);
}

void weld_put_mapping(GString *out, const struct weld_mapping *mapping)
{
    weld_put_text(out, mapping->file);
    weld_put_text(out, mapping->path);
    weld_put_uint(out, mapping->source_rank);
    weld_put_uints(out, mapping->source_dims, mapping->source_rank);
    weld_put_box_selection(out, mapping->source_rank, mapping->source_start, mapping->source_step,
                           mapping->source_count);
    weld_put_box_selection(out, mapping->rank, mapping->start, mapping->step, mapping->count);
}

static GString *get_escaped(struct weld_cursor *in)
{
    GString *text = g_string_new(weld_get_text(in));
    g_string_replace(text, "%", "%%", 0);
    return text;
}

bool weld_mappings_apply(struct weld_bytes mappings, hid_t dcpl, hid_t space,
                         struct weld_error *err)
{
    struct weld_cursor in = weld_cursor_on(mappings);
    weld_hid place = H5Scopy(space);
    while (weld_cursor_more(&in)) {
        g_autoptr(GString) file = get_escaped(&in);
        g_autoptr(GString) path = get_escaped(&in);
        hsize_t dims[WELD_MAX_RANK];
        int rank = (int)weld_get_up_to(&in, WELD_MAX_RANK);
        weld_get_uints(&in, dims, rank);
        weld_hid source = weld_space_create(rank, dims, NULL);
        if (!weld_get_selection(&in, source, NULL, err) ||
            !weld_get_selection(&in, place, NULL, err))
            return false;
        if (H5Pset_virtual(dcpl, place, file->str, path->str, source) < 0)
            return weld_fail_hdf5(err, "map %s", file->str);
    }
    return true;
}
