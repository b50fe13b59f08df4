/* The places that --offset-attr and --grid give, less --ghost. */
#include "client/tiles/convention.h"

static void drop_ghosts(const struct weld_tiling *tiling, struct weld_tile *tile, int axis)
{
    const struct weld_numbers *ghost = &tiling->job->options->ghost;
    int entry = ghost->count == 1 ? 0
                : ghost->count    ? weld_tiling_entry(tiling, tile, axis, ghost->count)
                                  : -1;
    tile->axes[axis].split = true;
    tile->axes[axis].from = entry < 0 ? 0 : (int64_t)ghost->values[entry];
    tile->axes[axis].count -= 2 * tile->axes[axis].from;
}

static enum weld_role place_by_offset(struct weld_tiling *tiling, struct weld_tile *tile)
{
    const char *name = tiling->job->options->offset_attr;
    int64_t offset[WELD_MAX_RANK];
    size_t own = weld_origin_integers(tile->origin, name, offset, WELD_MAX_RANK);
    size_t count = own ? own : weld_origin_integers(tile->root, name, offset, WELD_MAX_RANK);
    if (count > WELD_MAX_RANK || (own && own > (size_t)tile->rank) ||
        (tile->node == tiling->model && (count == 0 || count > (size_t)tile->rank))) {
        weld_conflict(tiling->job,
                      "%s: %s: --offset-attr needs an attribute %s on it or on the root, with an "
                      "integer for each axis",
                      tile->origin->input->path, tile->node->path, name);
        return WELD_ROLE_ABSENT;
    }
    for (int axis = 0; axis < tile->rank && count; axis++) {
        int entry = own ? axis - (tile->rank - (int)own)
                        : weld_tiling_entry(tiling, tile, axis, (int)count);
        if (entry >= 0) {
            tile->axes[axis].to = offset[entry];
            drop_ghosts(tiling, tile, axis);
        }
    }
    return WELD_ROLE_PLACED;
}

static void zero_offset(struct weld_job *job, struct weld_node *node)
{
    weld_node_set_integers(job, node, job->options->offset_attr, NULL);
}

const struct weld_convention weld_by_offset = {.place = place_by_offset, .update = zero_offset};

static hsize_t grid_position(const struct weld_job *job, const struct weld_input *input, int entry)
{
    const struct weld_numbers *grid = &job->options->grid;
    hsize_t number = input->index - (job->old_output != NULL);
    for (int i = 0; i < grid->count; i++)
        if (job->options->grid_order_f ? i < entry : i > entry)
            number /= grid->values[i];
    return number % grid->values[entry];
}

/* Each dataset adds up its own lengths, as staggered ones differ from the rest. */
static void measure(struct weld_tiling *tiling, struct weld_node *node)
{
    struct weld_job *job = tiling->job;
    const struct weld_numbers *grid = &job->options->grid;
    tiling->measured = node;
    for (int entry = 0; entry < grid->count; entry++)
        tiling->starts[entry] = weld_arena_new(&job->arena, int64_t, grid->values[entry] + 1);
    WELD_EACH_ORIGIN(origin, node) {
        struct weld_tile tile;
        weld_tile_init(&tile, job, node, origin);
        for (int axis = 0, entry; origin->input != job->old_output && axis < tile.rank; axis++)
            if ((entry = weld_tiling_entry(tiling, &tile, axis, grid->count)) >= 0) {
                int64_t *length =
                    &tiling->starts[entry][grid_position(job, origin->input, entry) + 1];
                drop_ghosts(tiling, &tile, axis);
                *length = *length ? *length : MAX(0, tile.axes[axis].count);
            }
    }
    for (int entry = 0; entry < grid->count; entry++)
        for (hsize_t i = 0; i < grid->values[entry]; i++)
            tiling->starts[entry][i + 1] += tiling->starts[entry][i];
}

static enum weld_role place_by_grid(struct weld_tiling *tiling, struct weld_tile *tile)
{
    struct weld_job *job = tiling->job;
    if (tiling->measured != tile->node)
        measure(tiling, tile->node);
    for (int axis = 0; axis < tile->rank; axis++) {
        int entry = weld_tiling_entry(tiling, tile, axis, job->options->grid.count);
        if (entry < 0)
            continue;
        const int64_t *start =
            tiling->starts[entry] + grid_position(job, tile->origin->input, entry);
        tile->axes[axis].to = start[0];
        drop_ghosts(tiling, tile, axis);
        if (tile->axes[axis].count >= 0 && tile->axes[axis].count != start[1] - start[0]) {
            weld_conflict(job,
                          "%s: %s has %" PRId64
                          " cells on axis %d, but its neighbours in the --grid have %" PRId64
                          " (see --grid-order)",
                          tile->origin->input->path, tile->node->path, tile->axes[axis].count, axis,
                          start[1] - start[0]);
            return WELD_ROLE_ABSENT;
        }
    }
    return WELD_ROLE_PLACED;
}

const struct weld_convention weld_by_grid = {.place = place_by_grid};
