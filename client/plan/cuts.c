/* --slice and --fields. */
#include "client/assemble/sources.h"
#include "client/plan/scales.h"
#include "client/plan/steps.h"
#include "client/values/common_type.h"
#include "client/values/convert.h"

struct cutter {
    struct weld_job *job;
    bool *slice_used, *field_used;
    /* For each slice by number: the scales that lie on that axis of some variable. */
    GHashTable **sliced_scales;
};

static const struct weld_slice *slice_at(const struct weld_job *job, guint index)
{
    return &g_array_index(job->options->slices, struct weld_slice, index);
}

static int axis_of(const struct weld_slice *slice, int rank)
{
    int axis = slice->axis < 0 ? slice->axis + rank : slice->axis;
    return !slice->dimension && axis >= 0 && axis < rank ? axis : -1;
}

static int64_t clamp_index(int64_t index, int64_t length, int64_t step)
{
    index += index < 0 ? length : 0;
    return step > 0 ? CLAMP(index, 0, length) : CLAMP(index, -1, length - 1);
}

/* As Python does. */
static void apply_slice(const struct weld_slice *slice, hsize_t *start, int64_t *step,
                        hsize_t *length)
{
    int64_t size = (int64_t)*length, stride = slice->step;
    int64_t first = slice->has_start ? clamp_index(slice->start, size, stride)
                    : stride > 0     ? 0
                                     : size - 1;
    int64_t stop = slice->has_stop ? clamp_index(slice->stop, size, stride)
                   : stride > 0    ? size
                                   : -1;
    int64_t span = stride > 0 ? stop - first : first - stop;
    *length = span > 0 ? (span - 1) / ABS(stride) + 1 : 0;
    *start += *length ? first * *step : 0;
    *step = *length > 1 ? *step * stride : 1;
}

static void note_sliced_scales(struct cutter *cutter, GHashTable *coordinates)
{
    struct weld_job *job = cutter->job;
    WELD_EACH_NODE(node, job->root) {
        struct weld_node *scales[WELD_MAX_RANK];
        if (node->kind != WELD_NODE_DATASET || g_hash_table_contains(coordinates, node))
            continue;
        const struct weld_origin *origin = &node->origins[node->origin_count - 1];
        weld_origin_scales(node, origin, scales);
        for (guint i = 0; i < job->options->slices->len; i++) {
            int axis = axis_of(slice_at(job, i), origin->stored->rank);
            /* Of variables with different dimensions on that axis, those of most axes decide. */
            void *rank = GINT_TO_POINTER(origin->stored->rank),
                 *best = g_hash_table_lookup(cutter->sliced_scales[i], NULL);
            if (axis < 0 || !scales[axis] || rank < best)
                continue;
            if (rank > best)
                g_hash_table_remove_all(cutter->sliced_scales[i]);
            g_hash_table_insert(cutter->sliced_scales[i], NULL, rank);
            g_hash_table_add(cutter->sliced_scales[i], scales[axis]);
        }
    }
}

static bool slices_axis(const struct cutter *cutter, guint index, int axis, int rank,
                        const struct weld_node *scale)
{
    const struct weld_slice *slice = slice_at(cutter->job, index);
    if (slice->dimension)
        return scale && (g_str_equal(scale->name, slice->dimension) ||
                         g_str_equal(scale->path, slice->dimension));
    if (scale && g_hash_table_size(cutter->sliced_scales[index]) > 0)
        return g_hash_table_contains(cutter->sliced_scales[index], scale);
    return axis == axis_of(slice, rank);
}

static bool cut_axes(struct cutter *cutter, struct weld_node *node, struct weld_origin *origin,
                     struct weld_dataset *cut)
{
    struct weld_job *job = cutter->job;
    struct weld_node *scales[WELD_MAX_RANK];
    hsize_t start[WELD_MAX_RANK] = {0};
    int64_t step[WELD_MAX_RANK];
    bool any = false;
    weld_origin_scales(node, origin, scales);
    for (int axis = 0; axis < cut->rank; axis++) {
        step[axis] = 1;
        for (guint i = 0; i < job->options->slices->len; i++)
            if (slices_axis(cutter, i, axis, cut->rank, scales[axis])) {
                apply_slice(slice_at(job, i), &start[axis], &step[axis], &cut->dims[axis]);
                cut->max[axis] = cut->max[axis] == H5S_UNLIMITED ? H5S_UNLIMITED : cut->dims[axis];
                any = cutter->slice_used[i] = true;
            }
    }
    if (any) {
        origin->cut_start = weld_arena_copy(&job->arena, start, cut->rank * sizeof *start);
        origin->cut_step = weld_arena_copy(&job->arena, step, cut->rank * sizeof *step);
    }
    return any;
}

static bool cut_fields(struct cutter *cutter, const struct weld_node *node,
                       struct weld_dataset *cut)
{
    struct weld_job *job = cutter->job;
    const struct weld_type *whole = cut->type;
    const GPtrArray *fields = job->options->fields;
    if (whole->class != H5T_COMPOUND || fields->len == 0)
        return false;
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct weld_member));
    for (guint i = 0; i < fields->len; i++) {
        const struct weld_member *member = weld_type_member(whole, fields->pdata[i]);
        guint first;
        cutter->field_used[i] |= member != NULL;
        if (member &&
            g_ptr_array_find_with_equal_func((GPtrArray *)fields, member->name, g_str_equal,
                                             &first) &&
            first == i)
            g_array_append_vals(kept, member, 1);
    }
    if (kept->len == 0) {
        weld_note(job, "%s has none of the members in --fields, and is kept whole", node->path);
        return false;
    }
    const struct weld_type *part =
        weld_compound_type((struct weld_member *)kept->data, kept->len, false);
    void *fill = weld_fill_value(cut, &job->arena),
         *kept_fill = weld_arena_alloc(&job->arena, part->size);
    struct weld_error ignored;
    if (fill && weld_convert(NULL, whole, fill, part, kept_fill, 1, NULL, &job->arena, &ignored))
        cut->fill = weld_values_kept(&job->arena, part, kept_fill, 1);
    cut->type = part;
    return true;
}

static void refuse_unused(const struct cutter *cutter)
{
    struct weld_job *job = cutter->job;
    const char *input = weld_job_input(job, job->inputs->len - 1)->path;
    for (guint i = 0; i < job->options->slices->len; i++)
        if (!cutter->slice_used[i] && slice_at(job, i)->dimension)
            weld_conflict(job, "%s: --slice: there is no dimension %s", input,
                          slice_at(job, i)->dimension);
        else if (!cutter->slice_used[i])
            weld_conflict(job, "%s: --slice: no dataset has an axis %d", input,
                          slice_at(job, i)->axis);
    for (guint i = 0; i < job->options->fields->len; i++)
        if (!cutter->field_used[i])
            weld_conflict(job, "%s: --fields: no compound dataset has a member %s", input,
                          (char *)job->options->fields->pdata[i]);
}

void weld_plan_cuts(struct weld_job *job)
{
    guint slices = job->options->slices->len, fields = job->options->fields->len;
    if (slices + fields == 0 || job->inputs->len == 0)
        return;
    struct cutter cutter = {job, weld_arena_new(&job->arena, bool, slices),
                            weld_arena_new(&job->arena, bool, fields),
                            weld_arena_new(&job->arena, GHashTable *, slices)};
    for (guint i = 0; i < slices; i++)
        cutter.sliced_scales[i] = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) coordinates = weld_tree_coordinates(job->root);
    note_sliced_scales(&cutter, coordinates);
    WELD_EACH_NODE(node, job->root)
        WELD_EACH_ORIGIN(origin, node) {
            if (origin->kind != WELD_NODE_DATASET || origin->input == job->old_output)
                continue;
            struct weld_dataset cut = *origin->stored;
            bool sliced = cut_axes(&cutter, node, origin, &cut);
            if (cut_fields(&cutter, node, &cut) || sliced)
                origin->dataset = weld_arena_copy(&job->arena, &cut, sizeof cut);
        }
    refuse_unused(&cutter);
    for (guint i = 0; i < slices; i++)
        g_hash_table_unref(cutter.sliced_scales[i]);
}
