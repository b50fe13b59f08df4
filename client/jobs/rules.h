/* What all jobs share in planning one dataset: the user's rules, and one meaning for its values. */
#ifndef WELD_RULES_H
#define WELD_RULES_H

#include "client/plan/output.h"

/* The last --rule that covers the dataset at PATH, or its ATTRIBUTE if that is given; or NULL. */
const struct weld_rule *weld_rule_for(const struct weld_options *options, const char *path,
                                      const char *attribute);

/* Plans a dataset node by RULE; a job keeps a dataset once with WELD_RULE_SAME. */
bool weld_rule_apply(struct weld_job *job, struct weld_node *node, const struct weld_rule *rule,
                     struct weld_error *err);

/* Once node->output has its pieces and `combine`: chooses the type, fill value and attributes that
 * hold all their values, and sets each piece's conversion and output->missing. For the arithmetic
 * ways to combine, that includes unpacking, the wider type and --type. Applies --fill. Records a
 * conflict if there is no such form. */
bool weld_reconcile(struct weld_job *job, struct weld_node *node, struct weld_error *err);

/* Applies --missing to a dataset node that some inputs lack: records a conflict, or notes what is
 * filled or skipped. True if planning the node should go on. */
bool weld_rule_missing(struct weld_job *job, struct weld_node *node);

/* After a job's datasets are planned: updates counts that describe what it joined or cut (PyTables,
 * Gadget, SWIFT), and drops stale indexes. weld_plan calls it for every job. */
bool weld_plan_bookkeeping(struct weld_job *job, struct weld_error *err);

#endif
