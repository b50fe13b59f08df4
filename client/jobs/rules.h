/* What all jobs share in planning one dataset: the user's rules, and one meaning for its values. */
#ifndef WELD_RULES_H
#define WELD_RULES_H

#include "client/plan/output.h"

/* The last --rule that covers the dataset at PATH, or its ATTRIBUTE if that is given; or NULL. */
const struct weld_rule *weld_rule_for(const struct weld_options *options, const char *path,
                                      const char *attribute);
/* How a rule combines values; WELD_COMBINE_AGREE if it does no arithmetic. */
enum weld_combine weld_rule_combine(const struct weld_rule *rule);

/* Plans a dataset node by RULE, or, if that is NULL, keeps it once. Collective. */
bool weld_rule_apply(struct weld_job *job, struct weld_node *node, const struct weld_rule *rule,
                     struct weld_error *err);
/* Once node->output has its pieces: gives them the weights of a mean. Collective. */
bool weld_rule_weigh(struct weld_job *job, struct weld_node *node, const struct weld_rule *rule,
                     struct weld_error *err);

/* The number in the attribute NAME of the node or a group above it, in INPUT; else NaN. */
double weld_weight_attribute(const struct weld_node *node, const struct weld_input *input,
                             const char *name);
/* Records a conflict unless all of the node's origins hold numbers. */
bool weld_rule_can_add(struct weld_job *job, const struct weld_node *node);

/* Once node->output has its pieces, `combine` and `has_holes`: chooses the type, fill value and
 * attributes that hold all their values, and sets each piece's conversion and output->missing. For
 * the arithmetic ways to combine, that includes unpacking, the wider type and --type. Applies
 * --fill. Records a conflict if there is no such form. */
void weld_reconcile(struct weld_job *job, struct weld_node *node);

/* Applies --missing to a dataset node that some inputs lack: records a conflict, or notes what is
 * filled or skipped. True if planning the node should go on. */
bool weld_rule_missing(struct weld_job *job, struct weld_node *node);
/* Whether the node is the old output's alone, and the job has no business with it. */
bool weld_node_is_bystander(const struct weld_job *job, const struct weld_node *node);
/* Applies --missing to a set that should have DECLARED files, as ATTRIBUTE says. */
void weld_rule_count_files(struct weld_job *job, const char *attribute, int64_t declared);

/* Records that ORIGIN's shape does not go with OTHER's. REMEDY may be NULL. */
void weld_conflict_shapes(struct weld_job *job, const struct weld_node *node,
                          const struct weld_origin *origin, const struct weld_origin *other,
                          const char *remedy);

#endif
