/* PyTables' tables. Queries trust an index even when it is stale, and are right without one. */
#include "client/jobs/rules.h"
#include "client/plan/steps.h"

static bool is_table(const struct weld_node *node)
{
    return node->kind == WELD_NODE_DATASET && node->origin_count > 0 &&
           weld_origin_says(node->origins, "CLASS", "TABLE");
}

static bool will_change(const struct weld_job *job, const struct weld_node *table)
{
    const struct weld_rule *rule = weld_rule_for(job->options, table->path, NULL);
    const struct weld_origin *newest = &table->origins[table->origin_count - 1];
    bool kept_once = rule ? rule->kind == WELD_RULE_SAME : job->options->job == WELD_MERGE;
    return newest->dataset != newest->stored ||
           (!kept_once && (table->origin_count > 1 || job->options->job != WELD_CONCAT));
}

void weld_plan_drop_table_indexes(struct weld_job *job)
{
    WELD_EACH_NODE(node, job->root) {
        struct weld_node *table = g_str_has_prefix(node->name, "_i_")
                                      ? weld_node_child(node->parent, node->name + strlen("_i_"))
                                      : NULL;
        if (table && is_table(table) && will_change(job, table) &&
            !weld_node_is_bystander(job, table)) {
            weld_note(job, "dropped the index %s, which would be stale", node->path);
            weld_node_remove(job, node);
        }
    }
}

static void renumber_fields(struct weld_job *job, struct weld_node *node,
                            const struct weld_origin *origin)
{
    static const char *const facts[] = {"NAME", "FILL"};
    const struct weld_type *whole = origin->stored->type, *kept = origin->dataset->type;
    for (size_t i = 0; i < whole->member_count; i++)
        for (size_t k = 0; k < G_N_ELEMENTS(facts); k++) {
            char *name = weld_arena_printf(&job->arena, "FIELD_%zu_%s", i, facts[k]);
            g_autofree char *old_name =
                i < kept->member_count
                    ? g_strdup_printf(
                          "FIELD_%td_%s",
                          weld_type_member(whole, kept->members[i].name) - whole->members, facts[k])
                    : NULL;
            const struct weld_attribute *old =
                old_name ? weld_origin_attribute(origin, old_name) : NULL;
            struct weld_attribute *renamed =
                old ? weld_arena_copy(&job->arena, old, sizeof *old)
                    : weld_arena_new(&job->arena, struct weld_attribute, 1);
            renamed->name = name;
            weld_node_set_attribute(node, renamed);
        }
}

void weld_plan_describe_tables(struct weld_job *job)
{
    WELD_EACH_NODE(node, job->root) {
        if (!node->output || node->output->dataset.rank < 1 || !is_table(node) ||
            !will_change(job, node))
            continue;
        const struct weld_origin *newest = &node->origins[node->origin_count - 1];
        if (weld_origin_integers(node->origins, "NROWS", NULL, 0) == 1)
            weld_node_set_integers(job, node, "NROWS",
                                   &(int64_t){(int64_t)node->output->dataset.dims[0]});
        if (newest->dataset->type != newest->stored->type)
            renumber_fields(job, node, newest);
    }
}
