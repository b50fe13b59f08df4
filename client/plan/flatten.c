/* Replaces a virtual dataset by pieces of its sources, whose chunks can then be copied. HDF5 reads
 * a missing source as fill, so each is opened and checked here. */
#include "client/input/read.h"
#include "client/plan/overlaps.h"
#include "client/plan/steps.h"
#include <string.h>

enum { MOST_LEVELS = 16, MOST_PIECES = 10000000 };

/* On each axis, COUNT runs of BLOCK elements, STRIDE apart. */
struct slab {
    int rank;
    hsize_t start[WELD_MAX_RANK], stride[WELD_MAX_RANK], count[WELD_MAX_RANK], block[WELD_MAX_RANK];
};

struct flattening {
    struct weld_job *job;
    struct weld_arena *arena;
    const struct weld_output *output;
    const struct weld_piece *piece; /* of the virtual dataset */
    GArray *pieces;
    bool simple; /* every mapping is a set of boxes */
};

static bool read_slab(hid_t space, const struct weld_dataset *dataset, struct slab *slab)
{
    slab->rank = dataset->rank;
    if (H5Sget_select_type(space) != H5S_SEL_ALL)
        return H5Sget_simple_extent_ndims(space) == dataset->rank &&
               H5Sget_select_type(space) == H5S_SEL_HYPERSLABS &&
               H5Sis_regular_hyperslab(space) > 0 &&
               H5Sget_regular_hyperslab(space, slab->start, slab->stride, slab->count,
                                        slab->block) >= 0;
    for (int i = 0; i < dataset->rank; i++) {
        slab->start[i] = 0;
        slab->stride[i] = slab->count[i] = 1;
        slab->block[i] = dataset->dims[i];
    }
    return true;
}

static bool is_unlimited(const struct slab *slab, int axis)
{
    return slab->count[axis] == H5S_UNLIMITED || slab->block[axis] == H5S_UNLIMITED;
}

/* How many selected elements on an axis lie below LENGTH. */
static hsize_t selected_below(const struct slab *slab, int axis, hsize_t length)
{
    hsize_t span = length - MIN(length, slab->start[axis]), block = slab->block[axis];
    if (slab->count[axis] == 1)
        return MIN(span, block);
    hsize_t runs = span / slab->stride[axis];
    return runs >= slab->count[axis] ? slab->count[axis] * block
                                     : runs * block + MIN(block, span % slab->stride[axis]);
}

/* Of the Nth selected element on an axis; *RUN is how many follow it without a gap. */
static hsize_t position_of(const struct slab *slab, int axis, hsize_t nth, hsize_t *run)
{
    bool one_run = slab->count[axis] == 1 || slab->stride[axis] == slab->block[axis];
    *run = one_run ? H5S_UNLIMITED : slab->block[axis] - nth % slab->block[axis];
    return slab->start[axis] +
           (one_run ? nth : nth / slab->block[axis] * slab->stride[axis] + nth % slab->block[axis]);
}

/* The box PLACE of the virtual dataset comes from ORIGIN, at FROM. */
static void add_piece(struct flattening *flattening, const struct weld_origin *origin,
                      const struct weld_box *place, const hsize_t *from)
{
    const struct weld_piece *outer = flattening->piece;
    int rank = flattening->output->dataset.rank;
    struct weld_box box;
    weld_box_init(&box, rank, outer->to, outer->count);
    if (!weld_piece_clip_to_source(outer, &box, place->start, place->count))
        return;
    struct weld_piece piece = *outer;
    piece.origin = origin;
    piece.new_axes = rank - origin->stored->rank;
    piece.to = weld_arena_copy(flattening->arena, box.start, rank * sizeof(hsize_t));
    piece.count = weld_arena_copy(flattening->arena, box.count, rank * sizeof(hsize_t));
    piece.from = weld_arena_new(flattening->arena, hsize_t, rank);
    for (int i = piece.new_axes; i < rank; i++)
        piece.from[i] = outer->from[i] + (box.start[i] - outer->to[i]) * weld_piece_step(outer, i) -
                        place->start[i - outer->new_axes] + from[i - outer->new_axes];
    g_array_append_val(flattening->pieces, piece);
}

struct mapping {
    const struct weld_origin *origin;
    struct slab place, source;
    hsize_t length[WELD_MAX_RANK], from[WELD_MAX_RANK];
    struct weld_box box;
};

static void add_boxes(struct flattening *flattening, struct mapping *mapping, int axis)
{
    int own = axis - (mapping->place.rank - mapping->source.rank);
    if (axis == mapping->place.rank) {
        add_piece(flattening, mapping->origin, &mapping->box, mapping->from);
        return;
    }
    for (hsize_t nth = 0, run, source_run = 1;
         nth < mapping->length[axis] && flattening->pieces->len <= MOST_PIECES;
         nth += mapping->box.count[axis]) {
        mapping->box.start[axis] = position_of(&mapping->place, axis, nth, &run);
        mapping->from[axis] = own < 0 ? 0 : position_of(&mapping->source, own, nth, &source_run);
        mapping->box.count[axis] = MIN(MIN(run, source_run), mapping->length[axis] - nth);
        add_boxes(flattening, mapping, axis + 1);
    }
}

/* False if the source is smaller than the mapping says. */
static bool add_mapping(struct flattening *flattening, struct mapping *mapping)
{
    const struct weld_dataset *source = mapping->origin->stored;
    int extra = mapping->place.rank - mapping->source.rank;
    for (int own = 0; own < source->rank; own++)
        if (!is_unlimited(&mapping->source, own) &&
            selected_below(&mapping->source, own, source->dims[own]) <
                mapping->source.count[own] * mapping->source.block[own])
            return false;
    flattening->simple &= extra >= 0;
    for (int axis = 0; flattening->simple && axis < mapping->place.rank; axis++) {
        mapping->length[axis] = axis < extra ? 1
                                             : selected_below(&mapping->source, axis - extra,
                                                              source->dims[axis - extra]);
        hsize_t wanted = is_unlimited(&mapping->place, axis)
                             ? mapping->length[axis]
                             : mapping->place.count[axis] * mapping->place.block[axis];
        if (mapping->length[axis] < wanted && source->rank == mapping->place.rank &&
            weld_dims_equal(source->rank, mapping->source.block, source->dims) &&
            weld_element_count(source->rank, source->dims) <
                weld_element_count(source->rank, mapping->place.count) *
                    weld_element_count(source->rank, mapping->place.block))
            return false;
        flattening->simple = mapping->length[axis] == wanted;
    }
    mapping->box.rank = mapping->place.rank;
    if (flattening->simple)
        add_boxes(flattening, mapping, 0);
    return true;
}

/* "%b" stands for the number of a block, and "%%" for '%'. */
static char *name_for_block(const char *pattern, hsize_t block, bool *numbered)
{
    GString *name = g_string_new(NULL);
    for (; *pattern; pattern++)
        if (pattern[0] == '%' && *++pattern == 'b') {
            g_string_append_printf(name, "%llu", (unsigned long long)block);
            *numbered = true;
        } else if (*pattern) {
            g_string_append_c(name, *pattern);
        } else {
            break;
        }
    return g_string_free(name, false);
}

static const struct weld_origin *open_source(struct flattening *flattening, const char *name,
                                             const char *path, struct weld_error *err)
{
    const struct weld_origin *virtual = flattening->piece->origin;
    struct weld_files *files = flattening->job->files;
    struct weld_origin *origin = weld_arena_new(flattening->arena, struct weld_origin, 1);
    *origin = (struct weld_origin){.input = virtual->input,
                                   .file = weld_files_linked(files, virtual->file, name, "", NULL),
                                   .path = weld_arena_text(flattening->arena, path),
                                   .kind = WELD_NODE_DATASET};
    if (!origin->file) {
        weld_error_set(err, WELD_CAUSE_GIVEN, "%s is missing", name);
        return NULL;
    }
    struct weld_dataset *dataset = weld_arena_new(flattening->arena, struct weld_dataset, 1);
    weld_hid open = weld_files_dataset(files, origin->file, path, false, err);
    if (open < 0 ||
        !weld_dataset_describe(open, dataset, &origin->committed, flattening->arena, err))
        return NULL;
    origin->stored = origin->dataset = dataset;
    return weld_read_stored_bytes(open, &origin->stored_bytes, err) ? origin : NULL;
}

static bool go_without(struct flattening *flattening, struct weld_error *err)
{
    const struct weld_origin *virtual = flattening->piece->origin;
    g_autofree char *cause = g_strdup(err->message);
    if (flattening->job->options->missing == WELD_MISSING_REFUSE)
        return weld_fail(err, "its source %s; use --missing fill to go on without it", cause);
    weld_note(flattening->job, "filled part of %s: %s, as its source %s", virtual->file->path,
              virtual->path, cause);
    return true;
}

static bool flatten_mapping(struct flattening *flattening, hid_t list, size_t index,
                            struct weld_error *err)
{
    const struct weld_dataset *virtual = flattening->piece->origin->stored;
    char file_pattern[PATH_MAX] = "", path_pattern[PATH_MAX] = "";
    H5Pget_virtual_filename(list, index, file_pattern, sizeof file_pattern);
    H5Pget_virtual_dsetname(list, index, path_pattern, sizeof path_pattern);
    weld_hid place = H5Pget_virtual_vspace(list, index);
    weld_hid selection = H5Pget_virtual_srcspace(list, index);
    struct slab all_blocks = {0};
    if (H5Sget_select_type(place) == H5S_SEL_NONE)
        return true;
    flattening->simple &= read_slab(place, virtual, &all_blocks);
    for (hsize_t block = 0;; block++) {
        bool numbered = false, past_end = false;
        g_autofree char *name = name_for_block(file_pattern, block, &numbered),
                        *path = name_for_block(path_pattern, block, &numbered);
        struct mapping mapping = {.place = all_blocks};
        for (int i = 0; numbered && i < all_blocks.rank; i++)
            if (all_blocks.count[i] == H5S_UNLIMITED) {
                mapping.place.start[i] += block * all_blocks.stride[i];
                mapping.place.count[i] = 1;
                past_end = mapping.place.start[i] >= virtual->dims[i];
            }
        if (past_end)
            return true;
        if ((mapping.origin = open_source(flattening, name, path, err))) {
            bool regular = read_slab(selection, mapping.origin->stored, &mapping.source);
            flattening->simple &= regular;
            if (regular && !add_mapping(flattening, &mapping))
                return weld_fail(err, "its source %s: %s is smaller than its mapping", name, path);
        } else if (!go_without(flattening, err)) {
            return false;
        }
        if (!numbered || all_blocks.rank == 0 || (!mapping.origin && !flattening->simple))
            return true;
    }
}

static bool flatten_piece(struct flattening *flattening, struct weld_error *err)
{
    const struct weld_origin *origin = flattening->piece->origin;
    const struct weld_dataset *dataset = &flattening->output->dataset;
    guint before = flattening->pieces->len;
    weld_hid open =
        weld_files_dataset(flattening->job->files, origin->file, origin->path, false, err);
    if (open < 0)
        return false;
    weld_hid list = H5Dget_create_plist(open);
    size_t count = 0;
    H5Pget_virtual_count(list, &count);
    /* Otherwise its gaps would have to be pieces too; then HDF5 reads it, once its sources are
     * checked. */
    flattening->simple = flattening->output->disjoint &&
                         weld_piece_is_unchanged(flattening->output, flattening->piece) &&
                         weld_bytes_equal(origin->stored->fill, dataset->fill);
    for (size_t i = 0; i < count; i++)
        if (!flatten_mapping(flattening, list, i, err))
            return weld_fail_in(err, "%s: %s", origin->file->path, origin->path);
    if (flattening->pieces->len > MOST_PIECES)
        flattening->simple = false;
    if (!flattening->simple)
        g_array_append_vals(g_array_set_size(flattening->pieces, before), flattening->piece, 1);
    return true;
}

bool weld_output_flatten(struct weld_job *job, struct weld_arena *arena, struct weld_output *output,
                         struct weld_error *err)
{
    g_autoptr(GHashTable) checked = NULL;
    for (int level = 0;; level++) {
        g_autoptr(GArray) pieces = NULL;
        bool changed = false;
        WELD_EACH_PIECE(piece, output)
            if (weld_piece_source(piece)->layout == H5D_VIRTUAL && !pieces)
                pieces = g_array_new(false, false, sizeof *piece);
        if (!pieces)
            return true;
        if (level == MOST_LEVELS)
            return weld_fail(err, "%s: virtual datasets are nested beyond the limit of %d",
                             output->path, MOST_LEVELS);
        checked = checked ? checked : g_hash_table_new(NULL, NULL);
        WELD_EACH_PIECE(piece, output) {
            struct flattening flattening = {job, arena, output, piece, pieces, false};
            if (weld_piece_source(piece)->layout != H5D_VIRTUAL ||
                g_hash_table_contains(checked, piece->origin) ||
                (output->extends && pieces->len == 0))
                g_array_append_vals(pieces, piece, 1);
            else if (!flatten_piece(&flattening, err))
                return false;
            else if (!flattening.simple)
                g_hash_table_add(checked, (void *)piece->origin);
            changed |= flattening.simple;
        }
        if (!changed)
            return true;
        g_array_unref(output->pieces);
        output->pieces = g_steal_pointer(&pieces);
        g_autoptr(GArray) pairs = weld_output_overlaps(output);
        hsize_t hole[WELD_MAX_RANK];
        output->has_holes = weld_output_find_hole(output, hole);
        if (output->has_holes && output->dataset.fill_time == H5D_FILL_TIME_NEVER &&
            !output->extends)
            output->dataset.fill_time = H5D_FILL_TIME_IFSET;
        /* Of mappings that overlap, HDF5 shows the last. */
        if (pairs->len > 0) {
            output->disjoint = false;
            output->combine = WELD_COMBINE_LAST;
        }
    }
}
