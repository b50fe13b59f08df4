/* Carries out a plan. Both calls are collective. */
#ifndef WELD_EXECUTE_H
#define WELD_EXECUTE_H

#include "client/execute/copier.h"

/* The leader makes the groups and the shared datasets; then all readers take tasks. */
bool weld_execute_tasks(struct weld_copier *copier, struct weld_error *err);

/* Once the other readers have finished: the leader takes over their objects, names all that has no
 * name yet, and fills in references. */
bool weld_execute_join(struct weld_copier *copier, struct weld_error *err);

static inline struct weld_message weld_node_place(const struct weld_node *node)
{
    return (struct weld_message){.flags = node->utf8_name ? WELD_UTF8_NAME : 0,
                                 .id = node->id,
                                 .parent = node->parent ? node->parent->id : WELD_NO_ID,
                                 .name = node->name};
}

/* What the old output holds at NODE, if that stays where it is. */
static inline const struct weld_origin *weld_node_in_place(const struct weld_job *job,
                                                           const struct weld_node *node)
{
    return job->in_place ? weld_node_origin(node, job->old_output) : NULL;
}

#endif
