/* NEMO: root attributes hold pairs for (x, y), with positions from 1 that include the halos. */
#include "client/plan/scales.h"
#include "client/tiles/convention.h"

static bool detect(const struct weld_job *job, const struct weld_input *input)
{
    return weld_origin_attribute(weld_node_origin(job->root, input), "DOMAIN_position_first");
}

static int64_t of_pair(const struct weld_origin *root, const char *name, int side)
{
    int64_t pair[2] = {0};
    weld_origin_integers(root, name, pair, 2);
    return pair[side];
}

/* From 1, as in Fortran. Older files record it only by the order of their dimensions. */
static int64_t dimension_id(const struct weld_node *scale, const struct weld_input *input)
{
    int64_t id = 0;
    if (weld_origin_integers(weld_node_origin(scale, input), "_Netcdf4Dimid", &id, 1))
        return id + 1;
    for (; scale; scale = scale->previous)
        id += weld_node_is_scale(scale);
    return id;
}

static bool is_split(const struct weld_tile *tile, int axis, int side)
{
    const struct weld_node *scale = tile->scales[axis];
    if (tile->origin->stored->dims[axis] != (hsize_t)of_pair(tile->root, "DOMAIN_size_local", side))
        return false;
    if (!scale)
        return !tile->origin->input->netcdf && axis == tile->rank - 1 - side && tile->rank > 1;
    /* XIOS writes ids that are not those of its dimensions, and one x and y for each grid. */
    for (int letter = 0; letter < 2; letter++)
        if (scale->name[0] == "xy"[letter] && (scale->name[1] == '\0' || scale->name[1] == '_'))
            return side == letter;
    return dimension_id(scale, tile->origin->input) ==
           of_pair(tile->root, "DOMAIN_dimensions_ids", side);
}

static enum weld_role place(struct weld_tiling *tiling [[maybe_unused]], struct weld_tile *tile)
{
    for (int axis = 0; axis < tile->rank; axis++)
        for (int side = 0; side < 2; side++) {
            int64_t halo = of_pair(tile->root, "DOMAIN_halo_size_start", side);
            if (!tile->axes[axis].split && is_split(tile, axis, side))
                tile->axes[axis] = (struct weld_tile_axis){
                    true, halo,
                    tile->axes[axis].count - halo -
                        of_pair(tile->root, "DOMAIN_halo_size_end", side),
                    of_pair(tile->root, "DOMAIN_position_first", side) - 1 + halo,
                    of_pair(tile->root, "DOMAIN_size_global", side)};
        }
    return WELD_ROLE_PLACED;
}

static void update(struct weld_job *job, struct weld_node *node)
{
    const struct weld_attributes *list =
        node->parent ? NULL : node->origins[node->origin_count - 1].attributes;
    for (size_t i = 0; list && i < list->count; i++)
        if (g_str_has_prefix(list->items[i].name, "DOMAIN_"))
            weld_node_drop_attribute(job, node, list->items[i].name);
}

const struct weld_convention weld_nemo = {detect, place, update, "DOMAIN_number_total"};
