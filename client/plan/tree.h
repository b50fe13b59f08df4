/* The output's tree. The scan builds it and notes each node's origins; planners decide the rest.
 * Everything here lives in the job's arena. */
#ifndef WELD_TREE_H
#define WELD_TREE_H

#include "client/job.h"

enum weld_node_kind {
    WELD_NODE_UNOPENED, /* merge only: one input's object, to be copied with all under it */
    WELD_NODE_GROUP,
    WELD_NODE_DATASET,
    WELD_NODE_TYPE,
    WELD_NODE_SOFT_LINK,
    WELD_NODE_EXTERNAL_LINK,
    WELD_NODE_USER_LINK,
    WELD_NODE_HARD_LINK /* another name for node->same_as */
};

/* What one input holds at a node. Equal descriptions and attribute lists share one pointer. */
struct weld_origin {
    const struct weld_input *input; /* the listed input that brought it */
    const struct weld_input *file;  /* where it lies: the same, unless a link was followed */
    const char *path;               /* in that file */
    enum weld_node_kind kind;
    unsigned order; /* weld_order flags */
    bool many_names;
    uint64_t address, committed; /* of the object, and of its committed type or 0 */
    const struct weld_attributes *attributes;
    const char *comment;

    /* Planners look at `dataset`: what --slice and --fields leave of `stored`. Its element I is
     * the stored element cut_start + I * cut_step, on each axis; both are NULL if nothing is cut.
     * A committed type has only `type` set in these. */
    const struct weld_dataset *dataset, *stored;
    const hsize_t *cut_start;
    const int64_t *cut_step;
    uint64_t stored_bytes;
    uint64_t data_offset; /* of allocated contiguous data of plain type, in the file; else 0 */
    hid_t open;           /* borrowed, if whoever made this origin has the dataset open; else 0 */

    /* A link's value, as H5Lget_val gives it, or a dataset's encoded values after weld_fetch. */
    struct weld_bytes value;
    int link_class;
};

struct weld_node {
    const char *name, *path; /* "" and "/" for the root */
    enum weld_node_kind kind;
    bool utf8_name;
    struct weld_node *parent, *same_as;
    GPtrArray *children; /* in the output's order; NULL if there are none */
    GHashTable *by_name;

    struct weld_origin *origins; /* in the order of job->inputs */
    size_t origin_count, origin_room;

    struct weld_output *output; /* of a dataset: its planner sets it */
    GPtrArray *decided;         /* attributes that a planner set or dropped; see below */
    struct weld_attributes attributes; /* the final ones, once weld_plan_attributes has run */
    uint64_t id;                       /* set for execution */
};

/* Finds or adds a child. */
struct weld_node *weld_node_add(struct weld_job *job, struct weld_node *parent, const char *name,
                                enum weld_node_kind kind);
struct weld_node *weld_node_child(const struct weld_node *parent, const char *name);
/* PATH is absolute, or relative to FROM, and may hold "..". Hard links are followed. */
struct weld_node *weld_node_find(const struct weld_node *from, const char *path);
/* Takes the node, with all under it, out of the output. */
void weld_node_remove(struct weld_node *node);
struct weld_origin *weld_node_add_origin(struct weld_job *job, struct weld_node *node);
/* NULL if INPUT has nothing there. */
struct weld_origin *weld_node_origin(const struct weld_node *node, const struct weld_input *input);

/* All nodes from FROM down, parents first, for the caller to unref. */
GPtrArray *weld_tree_nodes(struct weld_node *from);
void weld_tree_free(struct weld_node *root);
/* After job->inputs was reordered or shortened: renumbers the inputs, and brings every node's
 * origins into line. Nodes that are left without the origins that they had are removed. */
void weld_tree_follow_inputs(struct weld_job *job);

/* A decision on one attribute overrides what the inputs hold, and keeps its place in their order.
 * In `decided`, a dropped attribute has only its name set. ATTRIBUTE is borrowed for the job. */
void weld_node_set_attribute(struct weld_node *node, const struct weld_attribute *attribute);
void weld_node_drop_attribute(struct weld_job *job, struct weld_node *node, const char *name);

/* Whether GLOB, a pattern over absolute paths in which '*' also crosses '/', matches PATH or a group
 * above it. A pattern that does not begin with '/' or '*' is taken from the root. */
bool weld_glob_covers(const char *glob, const char *path);

#endif
