/* Cholla: root attributes give the whole, this block and its offset, in (x, y, z). */
#include "client/tiles/convention.h"

#define PARTICLE_COUNT "n_particles_local"

struct block {
    int64_t whole[3], count[3], offset[3];
};

static bool read_block(const struct weld_origin *root, struct block *block)
{
    return weld_origin_integers(root, "dims", block->whole, 3) == 3 &&
           weld_origin_integers(root, "dims_local", block->count, 3) == 3 &&
           weld_origin_integers(root, "offset", block->offset, 3) == 3;
}

static bool detect(const struct weld_job *job, const struct weld_input *input)
{
    return read_block(weld_node_origin(job->root, input), &(struct block){0});
}

/* Faces are one more than cells, and neighbours share one. */
static void split(struct weld_tile *tile, int axis, const struct block *block, int side)
{
    int64_t faces = tile->axes[axis].count == block->count[side] + 1;
    tile->axes[axis] = (struct weld_tile_axis){true, 0, tile->axes[axis].count, block->offset[side],
                                               block->whole[side] + faces};
}

/* Projections hold only density and temperature. */
static bool is_slice(const struct weld_tile *tile)
{
    return weld_node_child(tile->node->parent, "E_xy") ||
           weld_node_child(tile->node->parent, "mx_xy") ||
           strstr(tile->origin->input->path, "_slice.");
}

static enum weld_role place(struct weld_tiling *tiling [[maybe_unused]], struct weld_tile *tile)
{
    static const char *const planes[] = {"_yz", "_xz", "_xy"}; /* by the axis that each lacks */
    struct block block;
    int64_t particles;
    if (!read_block(tile->root, &block))
        return WELD_ROLE_ABSENT;
    for (int lacking = 0; tile->rank == 2 && lacking < 3; lacking++) {
        if (!g_str_has_suffix(tile->node->name, planes[lacking]))
            continue;
        split(tile, 0, &block, lacking == 0);
        split(tile, 1, &block, lacking == 2 ? 1 : 2);
        int64_t middle = block.whole[lacking] / 2 - block.offset[lacking];
        return !is_slice(tile)                                ? WELD_ROLE_ADDED
               : middle >= 0 && middle < block.count[lacking] ? WELD_ROLE_PLACED
                                                              : WELD_ROLE_ABSENT;
    }
    if (tile->rank == 1 && weld_origin_integers(tile->root, PARTICLE_COUNT, &particles, 1) &&
        particles == tile->axes[0].count)
        return WELD_ROLE_JOINED;
    /* Runs in fewer dimensions have one cell on the others. */
    bool is_field = tile->rank == 3 || (tile->rank > 0 && tile->rank < 3 && block.whole[2] == 1 &&
                                        block.whole[tile->rank] == 1);
    for (int axis = 0; is_field && axis < tile->rank; axis++)
        split(tile, axis, &block, axis);
    return WELD_ROLE_PLACED;
}

static void update(struct weld_job *job, struct weld_node *node)
{
    struct block block;
    if (node->parent || !read_block(node->origins, &block))
        return;
    int64_t particles = 0, own;
    WELD_EACH_ORIGIN(origin, node)
        particles += weld_origin_integers(origin, PARTICLE_COUNT, &own, 1) ? own : 0;
    weld_node_set_integers(job, node, "dims_local", block.whole);
    weld_node_set_integers(job, node, "offset", NULL);
    if (weld_origin_integers(node->origins, PARTICLE_COUNT, &own, 1) == 1)
        weld_node_set_integers(job, node, PARTICLE_COUNT, &particles);
}

const struct weld_convention weld_cholla = {detect, place, update, NULL};
