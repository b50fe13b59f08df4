/* concat: datasets of one path, end to end. */
#include "client/input/names.h"
#include "client/jobs/gadget.h"
#include "client/jobs/partition_key.h"
#include "client/jobs/records.h"
#include "client/jobs/rules.h"
#include "client/plan/scales.h"
#include "client/plan/steps.h"

struct dimension {
    GPtrArray *users;
    GArray *rows;
};

struct concat {
    struct weld_job *job;
    GHashTable *dimensions; /* scale -> struct dimension, for those that are joined */
    GPtrArray *joined_scales;
    bool by_dimension; /* else by the number of the axis */
    bool gadget;
};

static void free_dimension(void *data)
{
    struct dimension *dimension = data;
    g_ptr_array_unref(dimension->users);
    g_array_unref(dimension->rows);
    g_free(dimension);
}

static void join_dimension(struct concat *concat, struct weld_node *scale)
{
    struct dimension *dimension = g_new0(struct dimension, 1);
    dimension->users = g_ptr_array_new();
    dimension->rows = g_array_new(false, false, sizeof(struct weld_rows));
    for (size_t i = 0; i < concat->job->inputs->len; i++)
        g_array_append_vals(dimension->rows, &(struct weld_rows){i, 0, 0}, 1);
    g_hash_table_insert(concat->dimensions, scale, dimension);
    g_ptr_array_add(concat->joined_scales, scale);
}

static const struct weld_origin *newest(const struct weld_node *node)
{
    return &node->origins[node->origin_count - 1];
}

static const char *default_dimension(struct weld_job *job)
{
    const char *name = NULL, *rival = NULL;
    WELD_EACH_NODE(node, job->root) {
        struct weld_node *scales[WELD_MAX_RANK];
        if (node->kind != WELD_NODE_DATASET || weld_origin_is_placeholder(newest(node)))
            continue;
        weld_origin_scales(node, newest(node), scales);
        if (scales[0] && newest(scales[0])->dataset->max[0] == H5S_UNLIMITED &&
            g_strcmp0(name, scales[0]->name) != 0)
            *(name ? &rival : &name) = scales[0]->name;
    }
    if (rival)
        weld_conflict(job, "%s: both %s and %s are unlimited dimensions; choose one with --dim",
                      weld_job_input(job, 0)->path, name, rival);
    return name ? name : "time";
}

static int numbered_axis(const struct weld_job *job, int rank)
{
    int axis = job->options->axis < 0 ? job->options->axis + rank : job->options->axis;
    return axis >= 0 && axis < rank ? axis : -1;
}

/* A scale is joined if it labels the joined axis of some dataset, and no other axis of any. */
static void find_numbered_dimensions(struct concat *concat)
{
    struct weld_job *job = concat->job;
    g_autoptr(GHashTable) along = g_hash_table_new(NULL, NULL),
                          across = g_hash_table_new(NULL, NULL);
    WELD_EACH_NODE(node, job->root) {
        struct weld_node *scales[WELD_MAX_RANK];
        if (node->kind != WELD_NODE_DATASET || weld_node_is_scale(node))
            continue;
        int rank = newest(node)->dataset->rank, axis = numbered_axis(job, rank);
        weld_origin_scales(node, newest(node), scales);
        for (int i = 0; i < rank; i++)
            if (scales[i] && axis >= 0)
                g_hash_table_add(i == axis ? along : across, scales[i]);
    }
    WELD_EACH_NODE(node, job->root)
        if (node->kind == WELD_NODE_DATASET && weld_node_is_scale(node) &&
            !g_hash_table_contains(across, node) &&
            (g_hash_table_contains(along, node) ||
             (g_hash_table_size(along) == 0 && job->options->axis == 0)))
            join_dimension(concat, node);
}

static void find_named_dimensions(struct concat *concat)
{
    struct weld_job *job = concat->job;
    const char *name = job->options->dim ? job->options->dim : default_dimension(job);
    WELD_EACH_NODE(node, job->root)
        if (node->kind == WELD_NODE_DATASET &&
            (g_str_equal(node->name, name) || g_str_equal(node->path, name)) &&
            weld_node_is_scale(node))
            join_dimension(concat, node);
    if (concat->joined_scales->len == 0)
        weld_conflict(
            job,
            "%s: there is no %sdimension named %s; choose one with --dim, or use `h5weld stack`",
            weld_job_input(job, job->inputs->len - 1)->path,
            job->options->dim ? "" : "unlimited dimension, and no ", name);
}

/* The axis on which NODE is joined, or -1 if it is kept once. Sets *DIMENSION if it lies on one. */
static int joined_axis(const struct concat *concat, struct weld_node *node,
                       struct dimension **dimension)
{
    struct weld_node *scales[WELD_MAX_RANK];
    int rank = WELD_NULL_RANK;
    WELD_EACH_ORIGIN(origin, node)
        rank = MAX(rank, origin->dataset->rank);
    weld_origin_scales(node, newest(node), scales);
    for (int i = 0; i < rank; i++)
        if ((*dimension = g_hash_table_lookup(concat->dimensions, scales[i])))
            return i;
    *dimension = NULL;
    int axis = concat->by_dimension ? -1 : numbered_axis(concat->job, rank);
    return axis < 0 || scales[axis] || (concat->gadget && weld_gadget_particle_type(node) < 0)
               ? -1
               : axis;
}

/* An unlimited dimension is as long as its longest variable. */
static void measure_dimensions(struct concat *concat)
{
    WELD_EACH_NODE(node, concat->joined_scales->len ? concat->job->root : NULL) {
        struct dimension *dimension = NULL;
        int axis = node->kind == WELD_NODE_DATASET ? joined_axis(concat, node, &dimension) : -1;
        if (!dimension)
            continue;
        g_ptr_array_add(dimension->users, node);
        WELD_EACH_ORIGIN(origin, node) {
            hsize_t *length =
                &g_array_index(dimension->rows, struct weld_rows, origin->input->index).count;
            *length = MAX(*length, axis < origin->dataset->rank ? origin->dataset->dims[axis] : 0);
        }
    }
}

/* The length that INPUT's joined datasets in GROUP share. Sets *ODD to one that differs, and *MODEL
 * to one that does not. */
static hsize_t group_length(const struct concat *concat, const struct weld_node *group,
                            const struct weld_input *input, const struct weld_origin **model,
                            const struct weld_origin **odd)
{
    hsize_t length = 0;
    *model = *odd = NULL;
    WELD_EACH_CHILD(child, group) {
        const struct weld_origin *origin =
            child->kind == WELD_NODE_DATASET ? weld_node_origin(child, input) : NULL;
        int axis = origin ? numbered_axis(concat->job, origin->dataset->rank) : -1;
        const struct weld_rule *rule =
            axis >= 0 ? weld_rule_for(concat->job->options, child->path, NULL) : NULL;
        if (axis < 0 || (rule && rule->kind != WELD_RULE_CONCAT && rule->kind != WELD_RULE_OFFSET))
            continue;
        if (!*model)
            length = (*model = origin)->dataset->dims[axis];
        else if (origin->dataset->dims[axis] != length)
            *odd = origin;
    }
    return length;
}

/* For a group whose columns belong together: each input's rows, or NULL if it is no such group. */
static GArray *table_rows(const struct concat *concat, const struct weld_node *group, bool declared)
{
    struct weld_job *job = concat->job;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct weld_rows));
    for (size_t i = 0; i < job->inputs->len; i++) {
        const struct weld_origin *model, *odd;
        struct weld_rows run = {i, 0,
                                group_length(concat, group, weld_job_input(job, i), &model, &odd)};
        if (odd && !declared)
            return NULL;
        g_autofree char *cause =
            odd ? g_strdup_printf("%s: %s has %llu rows, but %s has %llu", odd->input->path,
                                  model->path, (unsigned long long)run.count, odd->path,
                                  (unsigned long long)
                                      odd->dataset->dims[numbered_axis(job, odd->dataset->rank)])
                : NULL;
        if (odd && (job->options->missing != WELD_MISSING_SKIP || odd->input == job->old_output))
            weld_conflict(job,
                          "%s, although --aligned names their group; use --missing skip to leave "
                          "these rows out",
                          cause);
        else if (odd)
            weld_note(job, "skipped the rows of %s in %s", group->path, cause);
        else
            g_array_append_val(rows, run);
    }
    return g_steal_pointer(&rows);
}

static bool plan_dataset(struct concat *concat, struct weld_node *node, const GArray *table,
                         struct weld_error *err)
{
    struct weld_job *job = concat->job;
    const struct weld_rule *rule = weld_rule_for(job->options, node->path, NULL);
    struct dimension *dimension;
    int axis = joined_axis(concat, node, &dimension);
    bool bystander = weld_node_is_bystander(job, node) && !(dimension && dimension->users->len > 1);
    bool expected = concat->gadget && weld_gadget_is_complete(job, node);
    if (!bystander && !expected && !weld_rule_missing(job, node))
        return true;
    if (axis < 0 || bystander ||
        (rule && rule->kind != WELD_RULE_CONCAT && rule->kind != WELD_RULE_OFFSET))
        return weld_rule_apply(job, node, rule, err);
    bool lacking = node->origin_count < job->inputs->len;
    g_autoptr(GArray) guessed =
        !dimension && !table && lacking && job->options->missing != WELD_MISSING_REFUSE
            ? table_rows(concat, node->parent, false)
            : NULL;
    weld_join_rows(job, node, axis, dimension ? dimension->rows : table ? table : guessed, rule);
    return true;
}

static bool plan_all(struct concat *concat, struct weld_error *err)
{
    struct weld_job *job = concat->job;
    bool ordered = false;
    (concat->by_dimension ? find_named_dimensions : find_numbered_dimensions)(concat);
    measure_dimensions(concat);
    for (guint i = 0; i < concat->joined_scales->len; i++) {
        struct dimension *dimension =
            g_hash_table_lookup(concat->dimensions, concat->joined_scales->pdata[i]);
        if (!weld_records_settle(job, concat->joined_scales->pdata[i], dimension->users,
                                 dimension->rows, &ordered, err))
            return false;
    }
    if (!ordered)
        weld_names_check_order(job);
    if ((concat->gadget && !weld_gadget_plan(job, err)) ||
        (job->options->partition_key && !weld_partition_key_plan(job, err)))
        return false;
    WELD_EACH_NODE(group, job->root) {
        g_autoptr(GArray) table =
            group->first_child && weld_globs_cover(job->options->aligned, group->path)
                ? table_rows(concat, group, true)
                : NULL;
        WELD_EACH_CHILD(node, group)
            if (node->kind == WELD_NODE_DATASET && !node->output && node->origin_count &&
                !plan_dataset(concat, node, table, err))
                return false;
    }
    if (concat->gadget)
        weld_gadget_update_header(job);
    return true;
}

bool weld_plan_concat(struct weld_job *job, struct weld_error *err)
{
    g_autoptr(GHashTable) dimensions = g_hash_table_new_full(NULL, NULL, NULL, free_dimension);
    g_autoptr(GPtrArray) scales = g_ptr_array_new();
    struct concat concat = {job, dimensions, scales,
                            job->options->dim || (job->netcdf && !job->options->has_axis),
                            weld_gadget_detect(job)};
    return plan_all(&concat, err);
}
