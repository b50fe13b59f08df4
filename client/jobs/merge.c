/* merge: the union of the inputs' trees, which the scan has already built. */
#include "client/jobs/rules.h"
#include "client/plan/steps.h"

bool weld_plan_merge(struct weld_job *job, struct weld_error *err)
{
    WELD_EACH_NODE(node, job->root)
        if (node->kind == WELD_NODE_DATASET && !node->output &&
            !weld_rule_apply(job, node, weld_rule_for(job->options, node->path, NULL), err))
            return false;
    return true;
}
