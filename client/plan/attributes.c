/* Settles every node's attributes. */
#include "client/jobs/meaning.h"
#include "client/jobs/rules.h"
#include "client/plan/attribute_rules.h"
#include "client/plan/steps.h"
#include "client/provenance/provenance.h"
#include "client/values/equal.h"

enum { MOST_NAMED = 12 };

struct settler {
    struct weld_job *job;
    GPtrArray *differing; /* "path@name" of the first few */
    size_t differing_count;
};

struct placing {
    struct weld_job *job;
    const struct weld_input *input;
};

static bool place(void *context, enum weld_slot_kind kind [[maybe_unused]], void *slot,
                  struct weld_error *err)
{
    struct placing *placing = context;
    const struct weld_reference *reference = weld_reference_at(slot);
    bool ok = !reference || weld_plan_place_reference(placing->job, placing->input, &reference,
                                                      &placing->job->arena, err);
    weld_reference_store(slot, reference);
    return ok;
}

static struct weld_attribute
with_references_placed(struct weld_job *job, const struct weld_node *node, struct weld_held held)
{
    struct weld_attribute attribute = *held.attribute;
    struct weld_error err;
    g_auto(weld_arena) arena = {0};
    if (!attribute.type->has_reference)
        return attribute;
    void *live = weld_attribute_live(&attribute, &arena);
    if (!weld_values_each_reference(attribute.type, live, weld_attribute_count(&attribute), place,
                                    &(struct placing){job, held.origin->input}, &err))
        weld_conflict(job, "%s: %s@%s: %s", held.origin->input->path, node->path, attribute.name,
                      err.message);
    struct weld_bytes placed =
        weld_values_kept(&arena, attribute.type, live, weld_attribute_count(&attribute));
    if (!weld_bytes_equal(placed, attribute.value))
        attribute.value = weld_bytes_kept(&job->arena, placed);
    return attribute;
}

static bool is_bookkeeping(const char *name)
{
    return g_str_has_prefix(name, "_Netcdf4") || g_str_equal(name, "_NCProperties") ||
           g_str_equal(name, "REFERENCE_LIST");
}

/* The first value stands; in a plain stack there is one for each input. */
static const struct weld_attribute *choose(struct settler *settler, const struct weld_node *node,
                                           const struct weld_held *held, size_t count)
{
    struct weld_job *job = settler->job;
    const struct weld_attribute *first = held->attribute;
    bool differs = false;
    for (size_t i = 1; i < count && !differs; i++)
        differs = held[i].attribute != first &&
                  !weld_attributes_agree(first, held[i].attribute, job->options->tolerance);
    if (!differs || is_bookkeeping(first->name))
        return first;
    const struct weld_attribute *stacked = NULL;
    if (job->options->job == WELD_STACK && !job->netcdf && count == job->inputs->len &&
        !(node->output && weld_gives_meaning(first->name)) &&
        (stacked = weld_attributes_stack(job, held, count)))
        return stacked;
    for (size_t i = 1; i < count; i++)
        if (!weld_attributes_agree(first, held[i].attribute, job->options->tolerance))
            weld_provenance_set_aside(job, held[i].origin->input, node->path, held[i].attribute);
    if (settler->differing_count++ < MOST_NAMED)
        g_ptr_array_add(settler->differing, g_strconcat(node->path, "@", first->name, NULL));
    return first;
}

/* For each name, in order of first appearance, a GArray of struct weld_held. */
static GPtrArray *gather(const struct weld_node *node)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    WELD_EACH_ORIGIN(origin, node)
        for (size_t i = 0;
             (!node->chosen || origin == node->chosen) && i < origin->attributes->count; i++) {
            const struct weld_attribute *attribute = &origin->attributes->items[i];
            if (g_str_has_prefix(attribute->name, WELD_OWN_ATTRIBUTES) &&
                g_str_equal(origin->path, "/"))
                continue;
            GArray *held = g_hash_table_lookup(by_name, attribute->name);
            if (!held) {
                g_ptr_array_add(all, held = g_array_new(false, false, sizeof(struct weld_held)));
                g_hash_table_insert(by_name, (char *)attribute->name, held);
            }
            g_array_append_vals(held, &(struct weld_held){origin, attribute}, 1);
        }
    return all;
}

static void settle(struct settler *settler, struct weld_node *node)
{
    struct weld_job *job = settler->job;
    g_autoptr(GPtrArray) all = gather(node);
    g_autoptr(GArray) final = g_array_new(false, false, sizeof(struct weld_attribute));
    for (guint i = 0; i < all->len; i++) {
        const struct weld_held *held = (struct weld_held *)((GArray *)all->pdata[i])->data;
        size_t count = ((GArray *)all->pdata[i])->len;
        const char *name = held->attribute->name;
        const struct weld_rule *rule = is_bookkeeping(name) || held->attribute->type->has_reference
                                           ? NULL
                                           : weld_rule_for(job->options, node->path, name);
        const struct weld_attribute *decision = weld_node_decision(node, name);
        /* The mark of netCDF's classic model holds only if every input has it. */
        if (g_str_equal(name, "_nc3_strict") && !node->parent && (count < job->inputs->len))
            continue;
        const struct weld_attribute *chosen =
            rule       ? weld_attributes_combine(job, node, rule, held, count)
            : decision ? decision
                       : choose(settler, node, held, count);
        if (!chosen || !chosen->type)
            continue;
        struct weld_attribute attribute =
            chosen == held->attribute ? with_references_placed(job, node, *held) : *chosen;
        g_array_append_val(final, attribute);
    }
    for (guint i = 0; node->decided && i < node->decided->len; i++) {
        const struct weld_attribute *decision = node->decided->pdata[i];
        if (decision->type &&
            !weld_attributes_find(
                &(struct weld_attributes){final->len, (struct weld_attribute *) final->data},
                decision->name))
            g_array_append_vals(final, decision, 1);
    }
    node->attributes = (struct weld_attributes){
        final->len,
        weld_arena_copy(&job->arena, final->data, final->len * sizeof(struct weld_attribute))};
}

void weld_plan_attributes(struct weld_job *job)
{
    g_autoptr(GPtrArray) differing = g_ptr_array_new_with_free_func(g_free);
    struct settler settler = {job, differing, 0};
    WELD_EACH_NODE(node, job->root) {
        bool any = node->decided;
        WELD_EACH_ORIGIN(origin, node)
            any |= origin->attributes->count > 0;
        if (any && node->kind != WELD_NODE_HARD_LINK)
            settle(&settler, node);
    }
    if (settler.differing_count == 0)
        return;
    if (settler.differing_count > MOST_NAMED)
        g_ptr_array_add(differing,
                        g_strdup_printf("and %zu more", settler.differing_count - MOST_NAMED));
    g_ptr_array_add(differing, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)differing->pdata);
    weld_note(job,
              "attributes differ among the inputs; the first value stands, and `h5weld info` has "
              "the others: %s",
              names);
}
