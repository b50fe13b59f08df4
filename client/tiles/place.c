/* Turns a convention's places into an output's pieces. */
#include "client/jobs/join.h"
#include "client/jobs/rules.h"
#include "client/plan/overlaps.h"
#include "client/plan/scales.h"
#include "client/tiles/convention.h"

void weld_tiling_init(struct weld_tiling *tiling, struct weld_job *job,
                      const struct weld_convention *convention)
{
    *tiling = (struct weld_tiling){.job = job, .convention = convention};
    uint64_t most_bytes = 0;
    WELD_EACH_NODE(node, job->root) {
        const struct weld_origin *origin =
            node->kind == WELD_NODE_DATASET ? &node->origins[node->origin_count - 1] : NULL;
        if (!origin || origin->dataset->rank < tiling->model_rank ||
            (origin->dataset->rank == tiling->model_rank &&
             weld_dataset_bytes(origin->dataset) <= most_bytes))
            continue;
        tiling->model = node;
        tiling->model_rank = origin->dataset->rank;
        most_bytes = weld_dataset_bytes(origin->dataset);
        weld_origin_scales(node, origin, tiling->model_scales);
    }
}

int weld_tiling_entry(const struct weld_tiling *tiling, const struct weld_tile *tile, int axis,
                      int count)
{
    int first = tiling->model_rank - count;
    if (!tile->scales[axis] || first < 0 || !tiling->model_scales[tiling->model_rank - 1])
        return tile->rank >= count && axis >= tile->rank - count ? axis - (tile->rank - count) : -1;
    for (int i = 0; i < count; i++)
        if (tiling->model_scales[first + i] == tile->scales[axis])
            return i;
    return -1;
}

void weld_tile_init(struct weld_tile *tile, const struct weld_job *job, struct weld_node *node,
                    const struct weld_origin *origin)
{
    tile->node = node;
    tile->origin = origin;
    tile->root = weld_node_origin(job->root, origin->input);
    tile->rank = origin->dataset->rank;
    weld_origin_scales(node, origin, tile->scales);
    for (int i = 0; i < tile->rank; i++)
        tile->axes[i] = (struct weld_tile_axis){.count = (int64_t)origin->dataset->dims[i]};
}

struct whole {
    const struct weld_origin *model;
    hsize_t reach[WELD_MAX_RANK], declared[WELD_MAX_RANK];
    bool split[WELD_MAX_RANK], any_split;
};

static bool add_tile(struct weld_tiling *tiling, struct weld_tile *tile, struct whole *whole)
{
    struct weld_job *job = tiling->job;
    const struct weld_numbers *shape = &job->options->shape;
    hsize_t from[WELD_MAX_RANK], count[WELD_MAX_RANK], to[WELD_MAX_RANK];
    for (int i = 0; i < tile->rank; i++) {
        struct weld_tile_axis *axis = &tile->axes[i];
        int entry = shape->count ? weld_tiling_entry(tiling, tile, i, shape->count) : -1;
        if (entry >= 0 && (axis->split || !tiling->convention))
            *axis = (struct weld_tile_axis){true, axis->from, axis->count, axis->to,
                                            (int64_t)shape->values[entry]};
        if (!axis->split && tile->origin->dataset->dims[i] != whole->model->dataset->dims[i]) {
            weld_conflict_shapes(
                job, tile->node, tile->origin, whole->model,
                tiling->convention
                    ? "that axis is not split, so to join along it use `h5weld concat`"
                    : "place parts of a whole with --offset-attr");
            return false;
        }
        if (axis->to < 0 || axis->count < 0 || axis->from < 0 || axis->to > INT64_MAX / 4 ||
            axis->from + axis->count > (int64_t)tile->origin->dataset->dims[i] ||
            (axis->whole && axis->to + axis->count > axis->whole) ||
            (whole->declared[i] && axis->whole != (int64_t)whole->declared[i])) {
            weld_conflict(job,
                          "%s: %s: on axis %d its %" PRId64 " cells from %" PRId64
                          " do not fit its own shape, or the whole's length of %" PRId64
                          " (see --shape and --ghost)",
                          tile->origin->input->path, tile->node->path, i, axis->count, axis->to,
                          whole->declared[i] ? (int64_t)whole->declared[i] : axis->whole);
            return false;
        }
        from[i] = axis->from;
        count[i] = axis->count;
        to[i] = axis->to;
        whole->declared[i] = axis->whole;
        whole->reach[i] = MAX(whole->reach[i], MAX((hsize_t)axis->whole, to[i] + count[i]));
        whole->any_split |= whole->split[i] |= axis->split;
    }
    weld_output_add(&job->arena, tile->node->output, tile->origin, from, count, to);
    return true;
}

static void note_holes(struct weld_tiling *tiling, struct weld_node *node)
{
    struct weld_job *job = tiling->job;
    hsize_t place[WELD_MAX_RANK];
    bool appends = job->options->append && job->options->job == WELD_TILE;
    bool found = weld_output_find_hole(node->output, place);
    node->output->has_holes = found || appends;
    if (!found || job->options->job != WELD_TILE)
        return;
    g_autofree char *where = weld_shape_text(node->output->dataset.rank, place);
    if (job->options->missing == WELD_MISSING_REFUSE && !appends &&
        !(tiling->convention && tiling->convention->file_count))
        weld_conflict(job,
                      "%s: %s: no tile covers %s; a file may be missing, or use --missing fill",
                      node->origins->input->path, node->path, where);
    else
        weld_note(job, "filled a hole in %s, at %s", node->path, where);
}

static void finish(struct weld_tiling *tiling, struct weld_node *node, const struct whole *whole)
{
    struct weld_job *job = tiling->job;
    struct weld_output *output = node->output;
    const struct weld_origin *old = weld_node_origin(node, job->old_output);
    for (int i = 0; i < output->dataset.rank; i++) {
        if (old && old->dataset->dims[i] != whole->reach[i] &&
            (!whole->split[i] || whole->declared[i])) {
            weld_conflict_shapes(
                job, node, whole->model, old,
                "the output's is not that of the whole (see --shape and --offset-attr)");
            return;
        }
        bool grows = job->options->append && whole->split[i] && !whole->declared[i];
        weld_output_set_length(output, i, MAX(whole->reach[i], old ? old->dataset->dims[i] : 0),
                               grows || output->dataset.max[i] == H5S_UNLIMITED);
    }
    if (weld_origin_is_placeholder(whole->model)) {
        weld_node_plan_placeholder(job, node, output->dataset.dims[0],
                                   output->dataset.max[0] == H5S_UNLIMITED);
        return;
    }
    note_holes(tiling, node);
    output->disjoint = false;
    output->remedy = whole->any_split ? "choose one with --overlap first or last"
                                      : "it is to be kept once; say what else to do with --rule";
    enum weld_overlap overlap = job->options->overlap;
    if (output->combine == WELD_COMBINE_AGREE && whole->any_split &&
        (overlap == WELD_OVERLAP_FIRST || overlap == WELD_OVERLAP_LAST)) {
        g_autoptr(GArray) pairs = weld_output_overlaps(output);
        output->combine = overlap == WELD_OVERLAP_FIRST ? WELD_COMBINE_FIRST : WELD_COMBINE_LAST;
        output->disjoint = pairs->len == 0;
    }
    weld_reconcile(job, node);
}

void weld_tiling_plan(struct weld_tiling *tiling, struct weld_node *node, enum weld_combine combine)
{
    struct weld_job *job = tiling->job;
    const struct weld_origin *old = weld_node_origin(node, job->old_output);
    struct whole whole = {.model = &node->origins[old && node->origin_count > 1]};
    struct weld_output *output = weld_output_start(job, node, node->origins->dataset);
    output->combine = combine;
    WELD_EACH_ORIGIN(origin, node) {
        struct weld_tile tile;
        if (origin->dataset->rank != whole.model->dataset->rank) {
            weld_conflict_shapes(job, node, origin, whole.model, NULL);
            return;
        }
        weld_tile_init(&tile, job, node, origin);
        if (origin == old && origin != whole.model) {
            weld_output_add(&job->arena, output, old, NULL, NULL, NULL);
            continue;
        }
        enum weld_role role = tiling->convention && origin != old
                                  ? tiling->convention->place(tiling, &tile)
                                  : WELD_ROLE_PLACED;
        if (role == WELD_ROLE_JOINED) {
            weld_join_rows(job, node, 0, NULL, NULL);
            return;
        }
        if (role == WELD_ROLE_ADDED && combine == WELD_COMBINE_AGREE)
            output->combine = WELD_COMBINE_ADD;
        if (role != WELD_ROLE_ABSENT && !add_tile(tiling, &tile, &whole))
            return;
    }
    finish(tiling, node, &whole);
}
