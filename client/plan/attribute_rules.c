/* Makes one attribute of the values that several inputs have. */
#include "client/plan/attribute_rules.h"
#include "client/jobs/join.h"
#include "client/jobs/rules.h"
#include "client/values/common_type.h"
#include "client/values/convert.h"
#include "client/values/equal.h"
#include <math.h>

static const struct weld_type *common_type(const struct weld_held *held, size_t count)
{
    const struct weld_type *type = held->attribute->type;
    for (size_t i = 1; type && i < count; i++)
        type = weld_common_type(type, held[i].attribute->type);
    return type;
}

/* Appends the attribute's values to LIVE, as TYPE. */
static bool append_values(GString *live, const struct weld_attribute *attribute,
                          const struct weld_type *type, struct weld_arena *arena,
                          struct weld_error *err)
{
    size_t count = weld_attribute_count(attribute), at = live->len;
    g_string_set_size(live, at + count * type->size);
    return weld_convert(NULL, attribute->type, weld_attribute_live(attribute, arena), type,
                        live->str + at, count, NULL, arena, err);
}

const struct weld_attribute *weld_attributes_stack(struct weld_job *job,
                                                   const struct weld_held *held, size_t count)
{
    const struct weld_type *type = common_type(held, count);
    const struct weld_attribute *model = held[count - 1].attribute;
    if (!type || type->has_reference || model->rank < 0 || model->rank == WELD_MAX_RANK)
        return NULL;
    g_auto(weld_arena) arena = {0};
    g_autoptr(GString) live = g_string_new(NULL);
    struct weld_error ignored;
    hsize_t dims[WELD_MAX_RANK] = {0};
    for (int i = 0; i < model->rank; i++)
        dims[i + 1] = model->dims[i];
    for (size_t i = 0; i < count; i++) {
        const struct weld_attribute *own = held[i].attribute;
        /* The old output has one value for each of its layers, or one for all. */
        hsize_t layers =
            held[i].origin->input == job->old_output ? MAX(1, weld_stack_old_layers(job)) : 1;
        int stacked = held[i].origin->input == job->old_output && own->rank == model->rank + 1;
        if (own->rank - stacked != model->rank ||
            !weld_dims_equal(model->rank, model->dims, model->rank ? own->dims + stacked : NULL))
            return NULL;
        for (hsize_t copies = stacked ? 1 : layers; copies > 0; copies--)
            if (!append_values(live, own, type, &arena, &ignored))
                return NULL;
        dims[0] += stacked ? own->dims[0] : layers;
    }
    return weld_attribute_from_live(&job->arena, model->name, type, model->rank + 1, dims,
                                    live->str);
}

static const struct weld_attribute *concatenate(struct weld_job *job, const struct weld_held *held,
                                                size_t count, struct weld_error *err)
{
    const struct weld_type *type = common_type(held, count);
    const struct weld_attribute *model = held[count - 1].attribute;
    g_auto(weld_arena) arena = {0};
    g_autoptr(GString) live = g_string_new(NULL);
    hsize_t dims[WELD_MAX_RANK] = {0};
    int rank = MAX(model->rank, 1);
    for (int i = 1; i < rank; i++)
        dims[i] = model->dims[i];
    for (size_t i = 0; i < count; i++) {
        const struct weld_attribute *own = held[i].attribute;
        if (!type || MAX(own->rank, 1) != rank ||
            (rank > 1 && !weld_dims_equal(rank - 1, own->dims + 1, dims + 1)) ||
            !append_values(live, own, type, &arena, err))
            return NULL;
        dims[0] += own->rank > 0 ? own->dims[0] : weld_attribute_count(own);
    }
    return weld_attribute_from_live(&job->arena, model->name, type, rank, dims, live->str);
}

static const struct weld_type *as_double(const struct weld_type *number [[maybe_unused]])
{
    return weld_type_known(H5T_NATIVE_DOUBLE);
}

static const struct weld_attribute *add_up(struct weld_job *job, const struct weld_node *node,
                                           const struct weld_rule *rule,
                                           const struct weld_held *held, size_t count,
                                           struct weld_error *err)
{
    const struct weld_attribute *first = held->attribute;
    const struct weld_type *type = common_type(held, count);
    size_t elements = weld_attribute_count(first);
    if (!type || !weld_type_has_numbers(type) ||
        (rule->kind == WELD_RULE_MEAN && !rule->argument && held->origin->input == job->old_output))
        return NULL;
    g_auto(weld_arena) arena = {0};
    g_auto(weld_total) total = {0};
    g_autoptr(GString) term = g_string_new(NULL);
    weld_total_begin(&total, weld_rule_combine(rule),
                     rule->kind == WELD_RULE_MEAN ? weld_type_with_numbers(type, as_double, true)
                                                  : weld_total_type(type),
                     elements);
    for (size_t i = 0; i < count; i++) {
        double weight =
            rule->argument ? weld_weight_attribute(node, held[i].origin->input, rule->argument) : 1;
        if (weld_attribute_count(held[i].attribute) != elements || isnan(weight) ||
            !append_values(g_string_truncate(term, 0), held[i].attribute, total.work, &arena,
                           err) ||
            !weld_total_add(&total, term->str, NULL, weight, NULL, err))
            return NULL;
    }
    void *wide = weld_arena_alloc(&arena, elements * total.result->size),
         *own = weld_arena_alloc(&arena, elements * type->size);
    if (!weld_total_end(&total, wide, NULL, false, &arena, err))
        return NULL;
    /* It keeps its type if the result fits. */
    bool fits = weld_convert(NULL, total.result, wide, type, own, elements, NULL, &arena,
                             &(struct weld_error){0});
    return weld_attribute_from_live(&job->arena, first->name, fits ? type : total.result,
                                    first->rank, first->dims, fits ? own : wide);
}

const struct weld_attribute *weld_attributes_combine(struct weld_job *job,
                                                     const struct weld_node *node,
                                                     const struct weld_rule *rule,
                                                     const struct weld_held *held, size_t count)
{
    const struct weld_attribute *result =
        held[rule->kind == WELD_RULE_LAST ? count - 1 : 0].attribute;
    struct weld_error err = {.message = "its types, shapes or weights do not suit the rule"};
    for (size_t i = 1; rule->kind == WELD_RULE_SAME && i < count; i++)
        if (!weld_attributes_agree(result, held[i].attribute, job->options->tolerance)) {
            g_autofree char *first = weld_attribute_preview(result),
                            *other = weld_attribute_preview(held[i].attribute);
            weld_conflict(job, "%s@%s is %s in %s and %s in %s, although --rule wants the same",
                          node->path, result->name, first, held->origin->input->path, other,
                          held[i].origin->input->path);
            return NULL;
        }
    if (rule->kind < WELD_RULE_CONCAT)
        return result;
    if (rule->kind == WELD_RULE_STACK)
        result = weld_attributes_stack(job, held, count);
    else if (rule->kind == WELD_RULE_CONCAT)
        result = concatenate(job, held, count, &err);
    else
        result = rule->kind == WELD_RULE_OFFSET ? NULL : add_up(job, node, rule, held, count, &err);
    if (!result)
        weld_conflict(job, "%s: %s@%s: --rule cannot combine it: %s",
                      held[count - 1].origin->input->path, node->path, held->attribute->name,
                      err.message);
    return result;
}
