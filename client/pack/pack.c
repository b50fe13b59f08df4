/* pack: many small groups become a few large datasets. */
#include "client/jobs/rules.h"
#include "client/pack/format.h"
#include "client/pack/items.h"
#include "client/plan/steps.h"
#include "client/values/common_type.h"
#include "proto/data/selection.h"

static gint by_path(gconstpointer a, gconstpointer b)
{
    return strcmp((*(struct weld_node *const *)a)->path, (*(struct weld_node *const *)b)->path);
}

static struct weld_node *dataset_at(struct weld_node *node)
{
    node = node && node->same_as ? node->same_as : node;
    return node && node->kind == WELD_NODE_DATASET ? node : NULL;
}

/* Items that several inputs have are merged as `merge` does, before they are packed. */
static bool settle_source(struct weld_job *job, struct weld_error *err)
{
    WELD_EACH_NODE(node, job->root)
        if (node->kind == WELD_NODE_DATASET && node->origin_count > 1) {
            const struct weld_rule *rule = weld_rule_for(job->options, node->path, NULL);
            if (rule && rule->kind > WELD_RULE_LAST)
                weld_conflict(job, "%s: %s: pack takes only the rules same, first and last",
                              node->origins->input->path, node->path);
            else if (!weld_rule_apply(job, node, rule, err))
                return false;
        }
    if (!weld_job_has_conflicts(job) && !weld_plan_check_agreement(job, err))
        return false;
    /* Each item keeps its stored values, and with them the attributes that give them meaning. */
    WELD_EACH_NODE(node, job->root)
        g_clear_pointer(&node->decided, g_ptr_array_unref);
    weld_plan_attributes(job);
    return true;
}

static void find_items(struct weld_packing *packing)
{
    struct weld_job *job = packing->job;
    WELD_EACH_NODE(node, packing->source) {
        bool is_item = false;
        WELD_EACH_CHILD(child, node)
            is_item |= dataset_at(child) != NULL;
        if (is_item)
            g_ptr_array_add(packing->items, node);
        for (size_t i = 0; node->kind != WELD_NODE_DATASET && (!is_item || !node->parent) &&
                           i < node->attributes.count;
             i++)
            if (node->parent)
                weld_pack_keep(packing, node, &node->attributes.items[i]);
            else if (!node->attributes.items[i].type->has_reference)
                weld_node_set_attribute(job->root, &node->attributes.items[i]);
        if (node->kind == WELD_NODE_LINK) {
            g_autofree char *path = g_strconcat(WELD_PACK_REST, node->path, NULL);
            struct weld_node *link = weld_node_add_groups(job, job->root, path);
            link->kind = WELD_NODE_LINK;
            *weld_node_add_origin(link) = node->origins[0];
        } else if (node->same_as && !dataset_at(node)) {
            weld_note(job, "%s is another name of %s, which is packed once", node->path,
                      node->same_as->path);
        }
    }
    g_ptr_array_sort(packing->items, by_path);
}

static void plan_paths(struct weld_packing *packing)
{
    struct weld_job *job = packing->job;
    size_t width = 1, count = packing->items->len;
    for (size_t i = 0; i < count; i++)
        width = MAX(width, strlen(((struct weld_node *)packing->items->pdata[i])->path));
    char *table = weld_arena_alloc(&job->arena, count * width);
    for (size_t i = 0; i < count; i++)
        strncpy(table + i * width, ((struct weld_node *)packing->items->pdata[i])->path, width);
    weld_hid type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, width);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    weld_output_from_memory(job, weld_node_add(job, job->root, WELD_PACK_PATHS, WELD_NODE_DATASET),
                            weld_type_known(type), 1, (hsize_t[]){count}, table);
}

static const struct weld_origin *origin_of(const struct weld_node *holder)
{
    return holder->chosen ? holder->chosen : holder->origins;
}

static void plan_view(struct weld_job *job, const struct weld_output *data,
                      const struct weld_node *item, const struct weld_node *holder,
                      const char *name, hsize_t offset)
{
    const struct weld_dataset *own = origin_of(holder)->dataset;
    struct weld_node *group = weld_node_add_groups(
        job, weld_node_add(job, job->root, WELD_PACK_VIEWS, WELD_NODE_GROUP), item->path);
    struct weld_node *node = weld_node_add(job, group, name, WELD_NODE_DATASET);
    struct weld_dataset view;
    weld_dataset_init(&view, data->dataset.type, own->rank, own->dims);
    struct weld_output *output = weld_output_start(job, node, &view);
    if (weld_dataset_bytes(&view) == 0)
        return;
    hsize_t start[WELD_MAX_RANK] = {offset}, count[WELD_MAX_RANK] = {1},
            corner[WELD_MAX_RANK] = {0};
    memcpy(count, own->dims, own->rank * sizeof *count);
    weld_output_add(&job->arena, output, origin_of(holder), NULL, NULL, NULL);
    output->dataset.layout = H5D_VIRTUAL;
    output->mappings = g_string_sized_new(0);
    weld_put_mapping(output->mappings,
                     &(struct weld_mapping){".", data->path, data->dataset.rank, own->rank,
                                            data->dataset.dims, start, NULL, count, corner, NULL,
                                            own->dims});
}

/* Sets the type and the shape of a row. */
static bool find_form(struct weld_packing *packing, struct weld_node *const *holders,
                      struct weld_dataset *form)
{
    const struct weld_origin *model = NULL;
    for (size_t i = 0; i < packing->items->len; i++) {
        const struct weld_origin *origin = holders[i] ? origin_of(holders[i]) : NULL;
        if (!origin || (model && weld_dataset_bytes(origin->dataset) == 0))
            continue;
        const struct weld_dataset *own = origin->dataset;
        if (!model || weld_dataset_bytes(model->dataset) == 0) {
            model = origin;
            weld_dataset_init(form, own->type, own->rank, own->dims);
            form->rank = MAX(own->rank, 1);
        }
        bool fits = MAX(own->rank, 1) == form->rank &&
                    weld_dims_equal(form->rank - 1, own->dims + 1, form->dims + 1);
        if (!fits || !(form->type = weld_common_type(form->type, own->type))) {
            g_autofree char *a =
                fits ? weld_type_name(own->type) : weld_shape_text(own->rank, own->dims);
            g_autofree char *b = fits ? weld_type_name(model->dataset->type)
                                      : weld_shape_text(model->dataset->rank, model->dataset->dims);
            weld_conflict(packing->job,
                          "%s: %s is %s, and %s: %s is %s, so they cannot lie end to end; leave "
                          "one out with --exclude",
                          origin->input->path, holders[i]->path, a, model->input->path, model->path,
                          b);
            return false;
        }
    }
    return true;
}

/* Rows of the old output that stay together are one piece, whose chunks can be copied. */
static void add_rows(struct weld_job *job, struct weld_output *output,
                     const struct weld_origin *origin, hsize_t offset)
{
    struct weld_piece *last =
        output->pieces->len ? weld_output_piece(output, output->pieces->len - 1) : NULL;
    if (last && origin->input == job->old_output && last->origin->input == origin->input &&
        last->from[0] + last->count[0] == origin->cut_start[0])
        last->count[0] += origin->dataset->dims[0];
    else
        weld_output_add(&job->arena, output, origin, NULL, NULL, (hsize_t[WELD_MAX_RANK]){offset});
}

static void plan_name(struct weld_packing *packing, const char *name, bool views)
{
    struct weld_job *job = packing->job;
    size_t items = packing->items->len;
    g_autofree struct weld_node **holders = g_new(struct weld_node *, items);
    struct weld_dataset form;
    for (size_t i = 0; i < items; i++)
        holders[i] = dataset_at(weld_node_child(packing->items->pdata[i], name));
    if (!find_form(packing, holders, &form))
        return;
    struct weld_node *data =
        weld_node_add(job, weld_node_add(job, job->root, WELD_PACK_DATA, WELD_NODE_GROUP), name,
                      WELD_NODE_DATASET);
    struct weld_output *output = weld_output_start(job, data, &form);
    uint64_t *index = weld_arena_new(&job->arena, uint64_t, 2 * items), rows = 0;
    uint8_t *present = weld_arena_alloc(&job->arena, items);
    for (size_t i = 0; i < items; rows += index[2 * i++ + 1]) {
        const struct weld_dataset *own = holders[i] ? origin_of(holders[i])->dataset : NULL;
        present[i] = own != NULL;
        index[2 * i] = rows;
        index[2 * i + 1] = !own || weld_dataset_bytes(own) == 0 ? 0
                           : own->rank > 0                      ? own->dims[0]
                                                                : 1;
        if (index[2 * i + 1] > 0)
            add_rows(job, output, origin_of(holders[i]), rows);
    }
    output->dataset.dims[0] = output->dataset.max[0] = rows;
    weld_output_from_memory(
        job,
        weld_node_add(job, weld_node_add(job, job->root, WELD_PACK_INDEX, WELD_NODE_GROUP), name,
                      WELD_NODE_DATASET),
        weld_type_known(H5T_NATIVE_UINT64), 2, (hsize_t[]){items, 2}, index);
    weld_pack_presence(packing, data->path + 1, present);
    weld_pack_attributes(packing, holders, data->path + 1, data);
    for (size_t i = 0; views && i < items; i++)
        if (holders[i])
            plan_view(job, output, packing->items->pdata[i], holders[i], name, index[2 * i]);
}

bool weld_plan_pack(struct weld_job *job, struct weld_error *err)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    struct weld_packing packing = {job, job->root, items};
    bool views = job->options->views;
    if (job->old_output) {
        hid_t old = weld_files_get(job->files, job->old_output, err);
        views |= old >= 0 && H5Lexists(old, WELD_PACK_VIEWS, H5P_DEFAULT) > 0;
        if (old < 0 || !weld_pack_unpack(&packing, err))
            return false;
    }
    if (!weld_job_has_conflicts(job) && !settle_source(job, err))
        return false;
    job->root = weld_tree_new(job);
    job->netcdf = false;
    if (weld_job_has_conflicts(job))
        return true;
    find_items(&packing);
    plan_paths(&packing);
    weld_node_add(job, job->root, WELD_PACK_DATA, WELD_NODE_GROUP);
    weld_node_add(job, job->root, WELD_PACK_INDEX, WELD_NODE_GROUP);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < items->len; i++)
        WELD_EACH_CHILD(child, (struct weld_node *)items->pdata[i])
            if (dataset_at(child) && g_hash_table_add(names, (char *)child->name))
                plan_name(&packing, child->name, views);
    weld_pack_attributes(&packing, (struct weld_node **)items->pdata, WELD_PACK_VIEWS, NULL);
    return true;
}
