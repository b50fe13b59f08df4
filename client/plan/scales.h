/* Dimension scales: which dataset labels which axis. */
#ifndef WELD_SCALES_H
#define WELD_SCALES_H

#include "client/plan/tree.h"

bool weld_origin_is_scale(const struct weld_origin *origin);
/* A netCDF dimension without a variable: it has a length and no values. */
bool weld_origin_is_placeholder(const struct weld_origin *origin);

/* Sets the node of the scale on each axis of an origin of NODE, or NULL. A scale is its own, on
 * axis 0. */
void weld_origin_scales(struct weld_node *node, const struct weld_origin *origin,
                        struct weld_node *scales[WELD_MAX_RANK]);
/* The scale that has netCDF's dimension ID in INPUT, as NODE sees it; or NULL. */
struct weld_node *weld_scale_by_id(const struct weld_node *node, const struct weld_input *input,
                                   int64_t id);

/* Whether the dataset is a scale, or is named by a `coordinates`, `bounds`, `climatology` or
 * `grid_mapping` attribute. The set, of nodes, is for the caller to unref. */
GHashTable *weld_tree_coordinates(struct weld_node *root);
/* Adds to NODES what NODE needs in those ways. */
void weld_node_coordinates(struct weld_node *node, GPtrArray *nodes);

/* Sets `bounds_of` on the nodes that are a coordinate's bounds. */
void weld_tree_link_bounds(struct weld_node *root);

/* For a dataset whose axes changed: sets the scale of each of its output's axes (NULL for none).
 * The scales' lists of users, and netCDF's dimension ids, follow by themselves. */
void weld_node_set_scales(struct weld_job *job, struct weld_node *node,
                          struct weld_node *const *scales);
/* Makes a new dataset a scale. */
void weld_node_make_scale(struct weld_job *job, struct weld_node *node);
bool weld_node_is_scale(const struct weld_node *node);

/* Plans a netCDF dimension that has no variable. */
void weld_node_plan_placeholder(struct weld_job *job, struct weld_node *node, hsize_t length,
                                bool unlimited);

#endif
