/* Dedalus: each task has the whole's shape and its own start, on the axes after the write number.
 */
#include "client/tiles/convention.h"

#define WHOLE "global_shape"

static bool detect(const struct weld_job *job, const struct weld_input *input)
{
    const struct weld_node *tasks = weld_node_child(job->root, "tasks");
    return tasks && tasks->first_child &&
           weld_origin_attribute(weld_node_origin(tasks->first_child, input), WHOLE);
}

static enum weld_role place(struct weld_tiling *tiling [[maybe_unused]], struct weld_tile *tile)
{
    int64_t whole[WELD_MAX_RANK], start[WELD_MAX_RANK];
    size_t count = weld_origin_integers(tile->origin, WHOLE, whole, WELD_MAX_RANK);
    if (count == 0 || (int)count > tile->rank ||
        (weld_origin_integers(tile->origin, "start", start, WELD_MAX_RANK) != count &&
         weld_origin_integers(tile->origin, "local_start", start, WELD_MAX_RANK) != count))
        return WELD_ROLE_PLACED;
    for (int i = 0, axis = tile->rank - (int)count; axis < tile->rank; i++, axis++) {
        int64_t cells = tile->axes[axis].count;
        tile->axes[axis] = (struct weld_tile_axis){true, 0, cells, cells ? start[i] : 0, whole[i]};
    }
    return WELD_ROLE_PLACED;
}

static void update(struct weld_job *job, struct weld_node *node)
{
    static const char *const names[][2] = {{"start", "count"}, {"local_start", "local_shape"}};
    int64_t whole[WELD_MAX_RANK];
    size_t count =
        node->origin_count ? weld_origin_integers(node->origins, WHOLE, whole, WELD_MAX_RANK) : 0;
    for (size_t i = 0; count > 0 && count <= WELD_MAX_RANK && i < G_N_ELEMENTS(names); i++)
        if (weld_origin_integers(node->origins, names[i][1], NULL, 0) == count) {
            weld_node_set_integers(job, node, names[i][0], NULL);
            weld_node_set_integers(job, node, names[i][1], whole);
        }
}

const struct weld_convention weld_dedalus = {detect, place, update, NULL};
