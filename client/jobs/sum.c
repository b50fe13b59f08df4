/* sum: datasets of one path, added element by element. */
#include "client/jobs/rules.h"
#include "client/plan/scales.h"
#include "client/plan/steps.h"
#include "client/tiles/convention.h"
#include "client/values/common_type.h"

static bool is_summed(const struct weld_node *node, GHashTable *coordinates)
{
    return !g_hash_table_contains(coordinates, node) &&
           weld_type_has_numbers(node->origins->dataset->type);
}

bool weld_plan_sum(struct weld_job *job, struct weld_error *err)
{
    g_autoptr(GHashTable) coordinates = weld_tree_coordinates(job->root);
    struct weld_tiling tiling;
    weld_tiling_init(&tiling, job, job->options->offset_attr ? &weld_by_offset : NULL);
    WELD_EACH_NODE(node, job->root) {
        const struct weld_rule *rule = weld_rule_for(job->options, node->path, NULL);
        if (tiling.convention)
            tiling.convention->update(job, node);
        if (node->kind != WELD_NODE_DATASET || node->output || !weld_rule_missing(job, node))
            continue;
        enum weld_combine combine = rule                           ? weld_rule_combine(rule)
                                    : is_summed(node, coordinates) ? WELD_COMBINE_ADD
                                                                   : WELD_COMBINE_AGREE;
        if (weld_origin_is_placeholder(node->origins))
            combine = WELD_COMBINE_AGREE;
        if (weld_node_is_bystander(job, node) ||
            (rule && weld_rule_combine(rule) == WELD_COMBINE_AGREE)) {
            if (!weld_rule_apply(job, node, rule, err))
                return false;
        } else if (combine == WELD_COMBINE_AGREE || weld_rule_can_add(job, node)) {
            weld_tiling_plan(&tiling, node, combine);
            if (!weld_rule_weigh(job, node, rule, err))
                return false;
        }
    }
    return true;
}
