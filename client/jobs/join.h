/* Joins a dataset's origins: end to end along an axis, or in layers along a new one. */
#ifndef WELD_JOIN_H
#define WELD_JOIN_H

#include "client/plan/output.h"

/* COUNT rows of an input, from row FROM. */
struct weld_rows {
    size_t input;
    hsize_t from, count;
};

/* ROWS, of struct weld_rows, says what comes in turn; NULL takes all rows of each origin. Rows that
 * an input lacks are fill. RULE may be NULL. */
void weld_join_rows(struct weld_job *job, struct weld_node *node, int axis, const GArray *rows,
                    const struct weld_rule *rule);

void weld_join_layers(struct weld_job *job, struct weld_node *node);
/* The name of the axis that stacking adds. */
const char *weld_stack_dimension_name(const struct weld_job *job);
/* How many layers the old output has; 0 if there is none. */
hsize_t weld_stack_old_layers(const struct weld_job *job);

#endif
