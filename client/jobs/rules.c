/* The user's rules for one dataset. */
#include "client/jobs/rules.h"
#include "client/jobs/join.h"
#include "client/jobs/meaning.h"
#include "client/plan/scales.h"
#include "client/provenance/provenance.h"
#include "client/scan/fetch.h"
#include "client/values/common_type.h"
#include <fnmatch.h>
#include <math.h>

const struct weld_rule *weld_rule_for(const struct weld_options *options, const char *path,
                                      const char *attribute)
{
    for (guint i = options->rules->len; i-- > 0;) {
        const struct weld_rule *rule = &g_array_index(options->rules, struct weld_rule, i);
        if ((attribute && rule->attribute ? fnmatch(rule->attribute, attribute, 0) == 0
                                          : attribute == rule->attribute) &&
            weld_glob_covers(rule->glob, path))
            return rule;
    }
    return NULL;
}

enum weld_combine weld_rule_combine(const struct weld_rule *rule)
{
    static const enum weld_combine ways[WELD_RULE_OFFSET + 1] = {
        [WELD_RULE_SUM] = WELD_COMBINE_ADD,
        [WELD_RULE_MEAN] = WELD_COMBINE_MEAN,
        [WELD_RULE_MIN] = WELD_COMBINE_MIN,
        [WELD_RULE_MAX] = WELD_COMBINE_MAX};
    return rule ? ways[rule->kind] : WELD_COMBINE_AGREE;
}

void weld_conflict_shapes(struct weld_job *job, const struct weld_node *node,
                          const struct weld_origin *origin, const struct weld_origin *other,
                          const char *remedy)
{
    g_autofree char *own = weld_shape_text(origin->dataset->rank, origin->dataset->dims);
    g_autofree char *others = weld_shape_text(other->dataset->rank, other->dataset->dims);
    weld_conflict(job, "%s has the shape %s in %s and %s in %s; %s", node->path, others,
                  other->input->path, own, origin->input->path,
                  remedy ? remedy : "say what to do with --rule, or leave it out with --exclude");
}

bool weld_node_is_bystander(const struct weld_job *job, const struct weld_node *node)
{
    return node->origin_count == 1 && node->origins->input == job->old_output &&
           (job->options->include->len || job->options->exclude->len ||
            job->options->job == WELD_SUM || !weld_provenance_tells_all(job));
}

bool weld_rule_missing(struct weld_job *job, struct weld_node *node)
{
    /* A file from elsewhere, or a sum, may gain datasets. */
    bool gains = job->old_output && !weld_node_origin(node, job->old_output) &&
                 (job->options->job == WELD_SUM || !weld_provenance_tells_all(job) ||
                  job->options->include->len || job->options->exclude->len);
    size_t lacking = job->inputs->len - node->origin_count - gains, first = gains;
    if (lacking == 0 || weld_node_is_bystander(job, node))
        return true;
    while (weld_node_origin(node, weld_job_input(job, first)))
        first++;
    const char *input = weld_job_input(job, first)->path;
    g_autofree char *others =
        lacking > 1 ? g_strdup_printf(" and %zu more", lacking - 1) : g_strdup("");
    if (job->options->missing == WELD_MISSING_REFUSE) {
        weld_conflict(job, "%s%s: %s is missing, though %s has it; use --missing fill or skip",
                      input, others, node->path, node->origins->input->path);
        return false;
    }
    /* What the old output holds is never dropped. */
    bool skips =
        job->options->missing == WELD_MISSING_SKIP && !weld_node_origin(node, job->old_output);
    weld_note(job, "%s %s, which is missing from %s%s", skips ? "skipped" : "filled", node->path,
              input, others);
    if (skips)
        weld_node_remove(job, node);
    return !skips;
}

void weld_rule_count_files(struct weld_job *job, const char *attribute, int64_t declared)
{
    if (job->options->append || declared <= job->inputs->len)
        return;
    if (job->options->missing == WELD_MISSING_REFUSE)
        weld_conflict(
            job,
            "%s: %s says that the set has %" PRId64
            " files, but there are %u: a file is missing; use --missing fill to go on without it",
            weld_job_input(job, 0)->path, attribute, declared, job->inputs->len);
    else
        weld_note(job,
                  "went on without %" PRId64 " of the set's %" PRId64 " files, which are missing",
                  declared - job->inputs->len, declared);
}

static bool weigh_by_dataset(struct weld_job *job, struct weld_node *node,
                             struct weld_node *weights, struct weld_error *err)
{
    const struct weld_dataset *shape = weights->origins->dataset;
    bool single = weld_element_count(shape->rank, shape->dims) == 1;
    if (single && !weld_fetch_node(job, weights, err))
        return false;
    g_autoptr(GPtrArray) values = single ? weld_plain_values(job, weights) : NULL;
    WELD_EACH_PIECE(piece, node->output) {
        const struct weld_origin *origin = weld_node_origin(weights, piece->origin->input);
        const GArray *value = origin && single ? values->pdata[origin - weights->origins] : NULL;
        if (value && value->len == 1) {
            piece->weight = (double)g_array_index(value, long double, 0);
        } else if (origin && origin->stored->rank == piece->origin->stored->rank &&
                   weld_dims_equal(origin->stored->rank, origin->stored->dims,
                                   piece->origin->stored->dims)) {
            struct weld_piece twin = *piece;
            twin.origin = origin;
            twin.conversion = NULL;
            piece->weights = weld_arena_copy(&job->arena, &twin, sizeof twin);
        } else {
            piece->weight = NAN;
        }
    }
    return true;
}

bool weld_rule_weigh(struct weld_job *job, struct weld_node *node, const struct weld_rule *rule,
                     struct weld_error *err)
{
    if (!rule || rule->kind != WELD_RULE_MEAN)
        return true;
    if (!rule->argument) {
        if (weld_node_origin(node, job->old_output))
            weld_conflict(
                job,
                "%s: %s: to add to a mean, its weight must be known; use --rule '%s=mean:WEIGHTS'",
                job->options->output, node->path, node->path);
        return true;
    }
    struct weld_node *weights =
        rule->argument[0] == '@' ? NULL : weld_node_find(node->parent, rule->argument);
    if (weights && weights->kind == WELD_NODE_DATASET && !weigh_by_dataset(job, node, weights, err))
        return false;
    WELD_EACH_PIECE(piece, node->output) {
        if (!weights || weights->kind != WELD_NODE_DATASET)
            piece->weight = weld_weight_attribute(node, piece->origin->input, rule->argument);
        if (isnan(piece->weight)) {
            weld_conflict(
                job,
                "%s: %s: its weights %s are missing, or are neither one number nor of its shape",
                piece->origin->input->path, node->path, rule->argument);
            break;
        }
    }
    return true;
}

double weld_weight_attribute(const struct weld_node *node, const struct weld_input *input,
                             const char *name)
{
    double weight = NAN;
    for (name += name[0] == '@'; node && isnan(weight); node = node->parent)
        weld_attribute_numbers(weld_origin_attribute(weld_node_origin(node, input), name),
                               H5T_NATIVE_DOUBLE, &weight, 1);
    return weight;
}

static void overlay(struct weld_job *job, struct weld_node *node, enum weld_combine combine)
{
    /* A dimension that has a variable in one input need not have one in all. */
    const struct weld_origin *first = node->origins;
    WELD_EACH_ORIGIN(origin, node)
        if (node->origin_count > 1 && weld_origin_is_placeholder(first) &&
            !weld_origin_is_placeholder(origin))
            node->chosen = first = origin;
    struct weld_output *output = weld_output_start(job, node, first->dataset);
    output->combine =
        node->origin_count > 1 || combine != WELD_COMBINE_AGREE ? combine : WELD_COMBINE_FIRST;
    output->disjoint = node->origin_count == 1;
    output->remedy = job->options->job == WELD_MERGE
                         ? "use --nest, or say what to do with --rule"
                         : "it is to be kept once; say what else to do with --rule";
    WELD_EACH_ORIGIN(origin, node) {
        bool placeholder = origin != first && weld_origin_is_placeholder(origin);
        if (placeholder && origin->dataset->max[0] == H5S_UNLIMITED &&
            first->dataset->max[0] == H5S_UNLIMITED)
            continue;
        if (origin->dataset->rank != first->dataset->rank ||
            !weld_dims_equal(first->dataset->rank, first->dataset->dims, origin->dataset->dims)) {
            weld_conflict_shapes(job, node, origin, first,
                                 combine == WELD_COMBINE_AGREE ? output->remedy : NULL);
            return;
        }
        if (!placeholder)
            weld_output_add(&job->arena, output, origin, NULL, NULL, NULL);
    }
    weld_reconcile(job, node);
}

bool weld_rule_apply(struct weld_job *job, struct weld_node *node, const struct weld_rule *rule,
                     struct weld_error *err)
{
    enum weld_rule_kind kind =
        rule && !weld_node_is_bystander(job, node) ? rule->kind : WELD_RULE_SAME;
    if (kind == WELD_RULE_FIRST || kind == WELD_RULE_LAST) {
        node->chosen = &node->origins[kind == WELD_RULE_LAST ? node->origin_count - 1 : 0];
        weld_output_add(&job->arena, weld_output_start(job, node, node->chosen->dataset),
                        node->chosen, NULL, NULL, NULL);
    } else if (kind == WELD_RULE_CONCAT || kind == WELD_RULE_OFFSET) {
        weld_join_rows(job, node, job->options->axis, NULL, rule);
    } else if (kind == WELD_RULE_STACK) {
        weld_join_layers(job, node);
    } else if (kind == WELD_RULE_SAME || weld_origin_is_placeholder(node->origins)) {
        overlay(job, node, WELD_COMBINE_AGREE);
    } else if (weld_rule_can_add(job, node)) {
        overlay(job, node, weld_rule_combine(rule));
        return weld_rule_weigh(job, node, rule, err);
    }
    return true;
}

bool weld_rule_can_add(struct weld_job *job, const struct weld_node *node)
{
    WELD_EACH_ORIGIN(origin, node)
        if (!weld_type_has_numbers(origin->dataset->type)) {
            weld_conflict(job, "%s: %s holds no numbers, so --rule cannot combine it",
                          origin->input->path, node->path);
            return false;
        }
    return true;
}
