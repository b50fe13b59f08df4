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
    WELD_NODE_LINK,     /* soft, external or user-defined */
    WELD_NODE_HARD_LINK /* another name for `same_as` */
};

/* What one input holds at a node. Equal descriptions and attribute lists share one pointer. */
struct weld_origin {
    struct weld_input *input;      /* the listed input that brought it */
    const struct weld_input *file; /* where it lies: the same, unless a link was followed */
    const char *path;              /* in that file */
    enum weld_node_kind kind : 8;
    unsigned order : 8; /* weld_order flags */
    unsigned link_class : 8;
    uint64_t address, committed; /* of the object, and of its committed type or 0 */
    const struct weld_attributes *attributes;
    const char *comment;
    struct weld_node *same_as;

    /* Planners look at `dataset`: what --slice and --fields leave of `stored`. Its element I is
     * the stored element cut_start + I * cut_step, on each axis; both are NULL if nothing is cut.
     * A committed type is described as a scalar. */
    const struct weld_dataset *dataset, *stored;
    const hsize_t *cut_start;
    const int64_t *cut_step;
    uint64_t stored_bytes;
    uint64_t data_offset; /* of contiguous data of plain type, or a bare dataset's index; or 0 */

    /* A link's value, as H5Lget_val gives it, or a dataset's encoded values after weld_fetch. */
    struct weld_bytes value;
};

struct weld_node {
    const char *name, *path; /* "" and "/" for the root */
    enum weld_node_kind kind : 8;
    bool utf8_name;
    bool removed;
    bool wanted;       /* by --include */
    bool replaces_old; /* the old output has something else here */
    struct weld_node *parent, *same_as;
    struct weld_node *first_child, *last_child, *next, *previous; /* in the output's order */
    GHashTable *by_name;                                          /* once there are many children */
    unsigned child_count;

    unsigned origin_count, origin_room;
    struct weld_origin *origins; /* in the order of job->inputs */

    const struct weld_origin *chosen;  /* the one that a rule has picked, attributes and all */
    const struct weld_node *bounds_of; /* the coordinate whose units it shares */
    struct weld_output *output;        /* of a dataset: its planner sets it */
    struct weld_node **scales;         /* of each of its axes, if a planner has changed them */
    GPtrArray *decided;                /* attributes that a planner set or dropped; see below */
    struct weld_attributes attributes; /* the final ones, once weld_plan_attributes has run */

    /* Set for execution. */
    uint64_t id;
    unsigned parts;
    unsigned char order; /* weld_order flags */
    bool prepared;       /* a dataset that the leader makes before the tasks begin */
    bool linked;         /* the leader has given it its name */
};

#define WELD_EACH_ORIGIN(origin, node)                                                             \
    for (struct weld_origin * (origin) = (node)->origins;                                          \
         (origin) != (node)->origins + (node)->origin_count; (origin)++)
#define WELD_EACH_CHILD(child, node)                                                               \
    for (struct weld_node * (child) = (node)->first_child; (child); (child) = (child)->next)
/* All nodes from ROOT down, parents first. The loop may add nodes, and remove the one that it is
 * at. */
#define WELD_EACH_NODE(node, root)                                                                 \
    for (struct weld_node * (node) = (root); (node); (node) = weld_node_after(node, root))

struct weld_node *weld_node_after(const struct weld_node *node, const struct weld_node *root);

struct weld_node *weld_tree_new(struct weld_job *job);

/* Finds or adds a child. */
struct weld_node *weld_node_add(struct weld_job *job, struct weld_node *parent, const char *name,
                                enum weld_node_kind kind);
/* Finds or adds each group on PATH below FROM. */
struct weld_node *weld_node_add_groups(struct weld_job *job, struct weld_node *from,
                                       const char *path);
struct weld_node *weld_node_child(const struct weld_node *parent, const char *name);
/* PATH is absolute, or relative to FROM, and may hold "..". Hard links are followed. A path that
 * leads into an unopened node gives that node. */
struct weld_node *weld_node_find(const struct weld_node *from, const char *path);
/* Takes the node, with all under it, out of the output. */
void weld_node_remove(struct weld_job *job, struct weld_node *node);
/* Whether it, or a group above it, was. */
bool weld_node_is_removed(const struct weld_node *node);

struct weld_origin *weld_node_add_origin(struct weld_node *node);
/* NULL if INPUT has nothing there, or either is NULL. */
struct weld_origin *weld_node_origin(const struct weld_node *node, const struct weld_input *input);
/* NULL if there is none, or ORIGIN is NULL. */
const struct weld_attribute *weld_origin_attribute(const struct weld_origin *origin,
                                                   const char *name);
/* Its integers, of which the first MOST are stored; 0 if there is no such attribute. */
size_t weld_origin_integers(const struct weld_origin *origin, const char *name, int64_t *out,
                            size_t most);
/* Whether that attribute is this text. */
bool weld_origin_says(const struct weld_origin *origin, const char *name, const char *text);

/* After job->inputs was reordered or shortened: renumbers the inputs, and brings every node's
 * origins into line. Nodes that are left without the origins that they had are removed. */
void weld_tree_follow_inputs(struct weld_job *job);

/* The node of the object at ADDRESS in FILE, as INPUT brought it, if it has several names or
 * users; else NULL. With ADD, an object that has no node yet gets that one. */
struct weld_node *weld_tree_object(struct weld_job *job, const struct weld_input *input,
                                   const struct weld_input *file, uint64_t address,
                                   struct weld_node *add);

/* A decision on one attribute overrides what the inputs hold, and keeps its place in their order.
 * In `decided`, a dropped attribute has only its name set. ATTRIBUTE is borrowed for the job. */
void weld_node_set_attribute(struct weld_node *node, const struct weld_attribute *attribute);
void weld_node_drop_attribute(struct weld_job *job, struct weld_node *node, const char *name);
const struct weld_attribute *weld_node_decision(const struct weld_node *node, const char *name);
/* Gives an attribute that the first origin has other integers, in its shape, and in its type if
 * they fit. VALUES may be NULL for zeros. Does nothing if there is no such attribute. */
void weld_node_set_integers(struct weld_job *job, struct weld_node *node, const char *name,
                            const int64_t *values);

/* Whether GLOB, a pattern over absolute paths in which '*' also crosses '/', matches PATH or a
 * group above it. A pattern that does not begin with '/' or '*' is taken from the root. */
bool weld_glob_covers(const char *glob, const char *path);
bool weld_globs_cover(const GPtrArray *globs, const char *path);

#endif
