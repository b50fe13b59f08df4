/* Settles what each node is, where its origins differ. */
#include "client/jobs/rules.h"
#include "client/plan/steps.h"

static const char *kind_name(const struct weld_origin *origin)
{
    static const char *const names[] = {"an object", "a group", "a dataset",
                                        "a type",    "a link",  "another name of a group"};
    return names[origin->kind];
}

/* A second name stays one only if it is one, of the same object, in every input. */
static void resolve_aliases(struct weld_node *node)
{
    bool all = node->origin_count > 0;
    WELD_EACH_ORIGIN(origin, node)
        all = all && origin->same_as && origin->same_as == node->origins->same_as;
    if (all) {
        node->same_as = node->origins->same_as;
        return;
    }
    WELD_EACH_ORIGIN(origin, node) {
        const struct weld_origin *real = weld_node_origin(origin->same_as, origin->input);
        if (real && real->kind != WELD_NODE_GROUP)
            *origin = *real;
    }
}

static bool alike(const struct weld_origin *a, const struct weld_origin *b)
{
    if (a->kind != b->kind || a->same_as != b->same_as)
        return false;
    if (a->kind == WELD_NODE_TYPE)
        return a->stored->type == b->stored->type;
    return a->kind != WELD_NODE_LINK ||
           (a->link_class == b->link_class && weld_bytes_equal(a->value, b->value));
}

static void keep_one(struct weld_job *job, struct weld_node *node, const struct weld_origin *winner)
{
    struct weld_origin chosen = *winner;
    bool had_old = node->origins->input == job->old_output;
    unsigned kept = 0;
    WELD_EACH_ORIGIN(origin, node)
        if (alike(origin, &chosen))
            node->origins[kept++] = *origin;
    node->origin_count = kept;
    node->replaces_old = had_old && node->origins->input != job->old_output;
    node->same_as = chosen.same_as;
    while (chosen.kind != WELD_NODE_GROUP && node->first_child)
        weld_node_remove(job, node->first_child);
}

static void settle(struct weld_job *job, struct weld_node *node)
{
    resolve_aliases(node);
    const struct weld_rule *rule = weld_rule_for(job->options, node->path, NULL);
    const struct weld_origin *first = node->origins;
    WELD_EACH_ORIGIN(origin, node) {
        if (alike(first, origin))
            continue;
        if (!rule || (rule->kind != WELD_RULE_FIRST && rule->kind != WELD_RULE_LAST))
            weld_conflict(
                job,
                "%s: %s is %s, but in %s it is %s%s; choose one with --rule '%s=first' or last",
                origin->input->path, node->path, kind_name(origin), first->input->path,
                origin->kind == first->kind ? "different" : "",
                origin->kind == first->kind ? "" : kind_name(first), node->path);
        keep_one(job, node,
                 rule && rule->kind == WELD_RULE_LAST ? &node->origins[node->origin_count - 1]
                                                      : first);
        break;
    }
    if (node->first_child && first->kind != WELD_NODE_GROUP)
        weld_conflict(job, "%s: %s is %s, but --nest needs a group there", first->input->path,
                      node->path, kind_name(first));
    node->kind = node->parent ? first->kind : WELD_NODE_GROUP;
}

void weld_plan_kinds(struct weld_job *job)
{
    WELD_EACH_NODE(node, job->root)
        if (node->origin_count > 0)
            settle(job, node);
}
