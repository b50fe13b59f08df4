/* FMS (MOM): the coordinate of each split dimension has the first and last index of the whole axis
 * and of this tile, from 1. */
#include "client/tiles/convention.h"

#define DECOMPOSITION "domain_decomposition"
#define FILE_COUNT "NumFilesInSet"

static bool detect(const struct weld_job *job, const struct weld_input *input)
{
    WELD_EACH_NODE(node, job->root)
        if (weld_origin_attribute(weld_node_origin(node, input), DECOMPOSITION))
            return true;
    return false;
}

static enum weld_role place(struct weld_tiling *tiling [[maybe_unused]], struct weld_tile *tile)
{
    for (int axis = 0; axis < tile->rank; axis++) {
        enum { WHOLE_FIRST, WHOLE_LAST, FIRST, LAST, ENTRIES };
        int64_t at[ENTRIES];
        const struct weld_origin *scale =
            tile->scales[axis] ? weld_node_origin(tile->scales[axis], tile->origin->input)
            : tile->rank == 1  ? tile->origin
                               : NULL;
        if (weld_origin_integers(scale, DECOMPOSITION, at, ENTRIES) == ENTRIES)
            tile->axes[axis] = (struct weld_tile_axis){
                true, 0, MAX(at[LAST] - at[FIRST] + 1, tile->axes[axis].count),
                at[FIRST] - at[WHOLE_FIRST], at[WHOLE_LAST] - at[WHOLE_FIRST] + 1};
    }
    return WELD_ROLE_PLACED;
}

static void update(struct weld_job *job, struct weld_node *node)
{
    weld_node_drop_attribute(job, node, node->parent ? DECOMPOSITION : FILE_COUNT);
}

const struct weld_convention weld_fms = {detect, place, update, FILE_COUNT};
