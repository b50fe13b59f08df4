/* The attributes of a pack's items, as columns with a row for each item. */
#include "client/pack/format.h"
#include "client/pack/items.h"
#include "client/values/common_type.h"
#include "client/values/convert.h"

static struct weld_node *add_at(struct weld_job *job, const char *top, const char *path)
{
    return weld_node_add_groups(job, weld_node_add(job, job->root, top, WELD_NODE_GROUP), path);
}

void weld_pack_keep(struct weld_packing *packing, const struct weld_node *node,
                    const struct weld_attribute *attribute)
{
    struct weld_attribute kept = *attribute;
    kept.committed = 0;
    if (!attribute->type->has_reference)
        weld_node_set_attribute(add_at(packing->job, WELD_PACK_REST, node->path),
                                weld_arena_copy(&packing->job->arena, &kept, sizeof kept));
    else
        weld_note(packing->job,
                  "dropped the attributes %s, as the objects that they refer to are packed",
                  attribute->name);
}

void weld_pack_presence(struct weld_packing *packing, const char *place, const uint8_t *present)
{
    if (memchr(present, 0, packing->items->len))
        weld_output_from_memory(packing->job, add_at(packing->job, WELD_PACK_PRESENT, place),
                                weld_type_known(H5T_STD_U8LE), 1, (hsize_t[]){packing->items->len},
                                present);
}

static const struct weld_attribute *held_by(const struct weld_node *holder, const char *name)
{
    return holder ? weld_attributes_find(&holder->attributes, name) : NULL;
}

static void make_column(struct weld_packing *packing, struct weld_node *const *holders,
                        const char *place, const struct weld_attribute *model,
                        struct weld_node *shared)
{
    struct weld_job *job = packing->job;
    size_t items = packing->items->len, count = weld_attribute_count(model);
    const struct weld_type *type = model->type;
    bool usable = !type->has_reference && count > 0 && model->rank < WELD_MAX_RANK &&
                  !strchr(model->name, '/') && !g_str_equal(model->name, "."),
         same = true;
    uint8_t *present = weld_arena_alloc(&job->arena, items);
    for (size_t i = 0; i < items; i++) {
        const struct weld_attribute *own = held_by(holders[i], model->name);
        const struct weld_type *common = own && usable && own->rank == model->rank &&
                                                 weld_dims_equal(own->rank, own->dims, model->dims)
                                             ? weld_common_type(type, own->type)
                                             : NULL;
        same &= !holders[i] || (own && weld_attributes_equal(own, model));
        type = common ? common : type;
        present[i] = common != NULL;
    }
    char *rows = usable ? weld_arena_alloc(&job->arena, items * count * type->size) : NULL;
    for (size_t i = 0; i < items; i++) {
        const struct weld_attribute *own = held_by(holders[i], model->name);
        struct weld_error ignored;
        const void *live = !present[i]                     ? NULL
                           : weld_type_is_plain(own->type) ? own->value.data
                                                           : weld_attribute_live(own, &job->arena);
        present[i] =
            present[i] && weld_convert(NULL, own->type, live, type, rows + i * count * type->size,
                                       count, NULL, &job->arena, &ignored);
        if (own && !present[i])
            weld_pack_keep(packing, holders[i], own);
    }
    if (!usable)
        return;
    hsize_t dims[WELD_MAX_RANK] = {items};
    for (int i = 0; i < model->rank; i++)
        dims[i + 1] = model->dims[i];
    g_autofree char *path = g_strjoin("/", place, model->name, NULL),
                    *presence = g_strjoin("/", WELD_PACK_COLUMNS, path, NULL);
    weld_output_from_memory(job, add_at(job, WELD_PACK_COLUMNS, path), type, model->rank + 1, dims,
                            rows);
    weld_pack_presence(packing, presence, present);
    if (shared && same && !model->committed && !g_str_equal(model->name, "CLASS") &&
        !g_str_has_prefix(model->name, "_Netcdf4"))
        weld_node_set_attribute(shared, model);
}

void weld_pack_attributes(struct weld_packing *packing, struct weld_node *const *holders,
                          const char *place, struct weld_node *shared)
{
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < packing->items->len; i++)
        for (size_t k = 0; holders[i] && k < holders[i]->attributes.count; k++)
            if (g_hash_table_add(done, (char *)holders[i]->attributes.items[k].name))
                make_column(packing, holders, place, &holders[i]->attributes.items[k], shared);
}
