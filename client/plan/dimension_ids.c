/* netCDF's dimension ids. */
#include "client/plan/dimension_ids.h"
#include "client/plan/output.h"
#include "client/plan/scales.h"

#define DIMID "_Netcdf4Dimid"
#define COORDINATES "_Netcdf4Coordinates"

static void set_ids(struct weld_job *job, struct weld_node *node, const char *name, int rank,
                    hsize_t count, const int *ids)
{
    weld_node_set_attribute(node, weld_attribute_from_live(&job->arena, name,
                                                           weld_type_known(H5T_NATIVE_INT), rank,
                                                           &count, ids));
}

static GHashTable *number_scales(struct weld_job *job)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    int64_t next = 0;
    WELD_EACH_NODE(node, job->root) {
        int64_t id;
        if (weld_node_is_scale(node) &&
            weld_origin_integers(weld_node_origin(node, weld_job_input(job, 0)), DIMID, &id, 1) &&
            id >= 0 && id < INT_MAX / 2 && g_hash_table_add(taken, GINT_TO_POINTER(id))) {
            g_hash_table_insert(ids, node, GINT_TO_POINTER(id));
            next = MAX(next, id + 1);
        }
    }
    WELD_EACH_NODE(node, job->root)
        if (weld_node_is_scale(node) && !g_hash_table_contains(ids, node))
            g_hash_table_insert(ids, node, GINT_TO_POINTER(next++));
    return ids;
}

/* netCDF silently crops a variable that is longer than its fixed dimension. */
static void check_lengths(struct weld_job *job, const struct weld_node *node,
                          struct weld_node *const *scales)
{
    const struct weld_dataset *dataset = &node->output->dataset;
    for (int i = 0; node->origin_count > 1 && node->origins->input->netcdf && i < dataset->rank;
         i++) {
        const struct weld_dataset *dimension =
            scales[i] && scales[i]->output ? &scales[i]->output->dataset : NULL;
        if (dimension && dimension->max[0] != H5S_UNLIMITED &&
            dimension->dims[0] != dataset->dims[i])
            weld_conflict(job,
                          "%s: %s would have length %llu along %s, which would have %llu; give "
                          "both the same --rule",
                          node->origins->input->path, node->path,
                          (unsigned long long)dataset->dims[i], scales[i]->path,
                          (unsigned long long)dimension->dims[0]);
    }
}

static void renumber(struct weld_job *job, struct weld_node *node, GHashTable *ids)
{
    struct weld_node *found[WELD_MAX_RANK] = {0}, *const *scales =
                                                      node->scales ? node->scales : found;
    int rank = node->output->dataset.rank, numbers[WELD_MAX_RANK] = {0};
    bool complete = rank > 0, has_id = false, has_list = false;
    if (!node->scales && node->origin_count)
        weld_origin_scales(node, node->origins, found);
    for (int i = 0; i < rank; i++) {
        complete &= g_hash_table_contains(ids, scales[i]);
        numbers[i] = GPOINTER_TO_INT(g_hash_table_lookup(ids, scales[i]));
    }
    check_lengths(job, node, scales);
    WELD_EACH_ORIGIN(each, node) {
        has_id |= weld_origin_attribute(each, DIMID) != NULL;
        has_list |= weld_origin_attribute(each, COORDINATES) != NULL;
    }
    if (has_list && complete)
        set_ids(job, node, COORDINATES, 1, rank, numbers);
    else if (has_list)
        weld_node_drop_attribute(job, node, COORDINATES);
    if (g_hash_table_contains(ids, node))
        set_ids(job, node, DIMID, 0, 0, &(int){GPOINTER_TO_INT(g_hash_table_lookup(ids, node))});
    else if (has_id && complete)
        set_ids(job, node, DIMID, 0, 0, numbers);
    else if (has_id)
        weld_node_drop_attribute(job, node, DIMID);
}

void weld_plan_dimension_ids(struct weld_job *job)
{
    g_autoptr(GHashTable) ids = number_scales(job);
    WELD_EACH_NODE(node, job->root)
        if (node->output)
            renumber(job, node, ids);
}
