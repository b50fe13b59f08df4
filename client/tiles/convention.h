/* A convention says where each input's part of a dataset lies in the whole. To add one, write such
 * a struct and list it in tile.c. */
#ifndef WELD_CONVENTION_H
#define WELD_CONVENTION_H

#include "client/plan/output.h"

enum weld_role {
    WELD_ROLE_PLACED, /* as the weld_tile says; one with no split axis is kept once */
    WELD_ROLE_ADDED,  /* placed, and added to the others there */
    WELD_ROLE_JOINED, /* end to end along axis 0 */
    WELD_ROLE_ABSENT, /* this input's part does not count */
};

/* It starts as all of the origin, with no axis split. */
struct weld_tile {
    struct weld_node *node;
    const struct weld_origin *origin, *root; /* the dataset, and its file's root group */
    struct weld_node *scales[WELD_MAX_RANK];
    int rank;
    struct weld_tile_axis {
        bool split;
        int64_t from, count, to;
        int64_t whole; /* 0: as far as the pieces reach */
    } axes[WELD_MAX_RANK];
};

struct weld_tiling;

struct weld_convention {
    bool (*detect)(const struct weld_job *job, const struct weld_input *input);
    enum weld_role (*place)(struct weld_tiling *tiling, struct weld_tile *tile);
    /* Brings the attributes that described a tile up to date; called for every node. */
    void (*update)(struct weld_job *job, struct weld_node *node);
    const char *file_count; /* the root attribute that counts a set's files, or NULL */
};

extern const struct weld_convention weld_fms, weld_nemo, weld_cholla, weld_dedalus, weld_by_offset,
    weld_by_grid;

struct weld_tiling {
    struct weld_job *job;
    const struct weld_convention *convention; /* NULL: every input is all of the whole */
    /* The dataset of highest rank, whose dimensions the numbers in options stand for. */
    struct weld_node *model, *model_scales[WELD_MAX_RANK];
    int model_rank;
    const struct weld_node *measured; /* by_grid: whose lengths `starts` holds */
    int64_t *starts[WELD_MAX_RANK];
};

void weld_tiling_init(struct weld_tiling *tiling, struct weld_job *job,
                      const struct weld_convention *convention);
/* For a list of COUNT numbers, such as an offset: which one stands for AXIS of TILE; or -1. */
int weld_tiling_entry(const struct weld_tiling *tiling, const struct weld_tile *tile, int axis,
                      int count);
void weld_tile_init(struct weld_tile *tile, const struct weld_job *job, struct weld_node *node,
                    const struct weld_origin *origin);

/* Plans a dataset node by the convention. With WELD_COMBINE_AGREE, --overlap may choose a winner.
 */
void weld_tiling_plan(struct weld_tiling *tiling, struct weld_node *node,
                      enum weld_combine combine);

#endif
