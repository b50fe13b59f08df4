/* ph5concat's partition keys. */
#include "client/jobs/partition_key.h"
#include "client/scan/fetch.h"
#include "proto/codec/codec.h"

struct keys {
    struct weld_job *job;
    char *name;         /* NAME.seq */
    GHashTable **spill; /* by input: a value of the base -> its row in the output's /spill */
};

static int64_t *values_of(struct weld_job *job, const struct weld_origin *origin, size_t *rows)
{
    struct weld_attribute values = weld_fetched(origin);
    *rows = origin->dataset->rank > 0 ? origin->dataset->dims[0] : 0;
    int64_t *numbers = weld_arena_new(&job->arena, int64_t, *rows);
    if (values.type->class == H5T_INTEGER && weld_attribute_count(&values) == *rows)
        weld_attribute_numbers(&values, H5T_NATIVE_INT64, numbers, *rows);
    else
        weld_conflict(job, "%s: %s: --partition-key needs one integer for each row",
                      origin->input->path, origin->path);
    return numbers;
}

static void index_spill(struct keys *keys, const struct weld_node *spill)
{
    size_t before = 0, rows;
    WELD_EACH_ORIGIN(origin, spill) {
        if (origin->input == keys->job->old_output) {
            before += origin->dataset->dims[0];
            continue;
        }
        const int64_t *values = values_of(keys->job, origin, &rows);
        GHashTable *index = keys->spill[origin->input->index] =
            g_hash_table_new(g_int64_hash, g_int64_equal);
        for (size_t row = 0; row < rows; row++)
            if (!g_hash_table_insert(index, (void *)&values[row], GSIZE_TO_POINTER(before + row)))
                weld_note(keys->job,
                          "%s: %s repeats values; the partition key gives the last row of each",
                          origin->input->path, origin->path);
        before += rows;
    }
}

static void add_rows(struct keys *keys, struct weld_output *output,
                     const struct weld_origin *origin)
{
    struct weld_job *job = keys->job;
    GHashTable *index = keys->spill[origin->input->index];
    size_t rows;
    int64_t *values = values_of(job, origin, &rows);
    for (size_t row = 0; row < rows; row++) {
        void *found;
        if (!index || !g_hash_table_lookup_extended(index, &values[row], NULL, &found)) {
            weld_conflict(job,
                          "%s: %s has the value %" PRId64
                          ", which /spill lacks, so --partition-key cannot number it",
                          origin->input->path, origin->path, values[row]);
            return;
        }
        values[row] = (int64_t)GPOINTER_TO_SIZE(found);
    }
    struct weld_dataset layout;
    weld_dataset_init(&layout, weld_type_known(H5T_NATIVE_INT64), 2, (hsize_t[]){rows, 1});
    weld_output_add_memory(&job->arena, output, &layout, values,
                           (hsize_t[]){output->dataset.dims[0], 0});
    output->dataset.dims[0] += rows;
}

static void plan_key(struct keys *keys, const struct weld_node *base)
{
    struct weld_job *job = keys->job;
    struct weld_node *node = weld_node_add(job, base->parent, keys->name, WELD_NODE_DATASET);
    const struct weld_origin *old = weld_node_origin(node, job->old_output),
                             *old_base = weld_node_origin(base, job->old_output);
    if (node->origin_count > (old != NULL) || (old_base && !old) ||
        (old && (!old->dataset || old->dataset->rank != 2))) {
        weld_conflict(
            job, "%s: %s %s",
            node->origin_count ? node->origins[node->origin_count - 1].input->path
                               : job->options->output,
            node->path,
            node->origin_count
                ? "exists already; leave it out with --exclude to have --partition-key make it anew"
                : "is missing, so --partition-key cannot add to it");
        return;
    }
    struct weld_dataset fresh;
    weld_dataset_init(&fresh, weld_type_known(H5T_STD_I64LE), 2, (hsize_t[]){0, 1});
    fresh.pipeline = weld_codec_parse("gzip:4", sizeof(int64_t), &(struct weld_error){0});
    struct weld_output *output = weld_output_start(job, node, old ? old->dataset : &fresh);
    if (old)
        weld_output_add(&job->arena, output, old, NULL, NULL, NULL);
    WELD_EACH_ORIGIN(origin, base)
        if (origin != old_base)
            add_rows(keys, output, origin);
    output->dataset.max[0] = H5S_UNLIMITED;
}

bool weld_partition_key_plan(struct weld_job *job, struct weld_error *err)
{
    const char *base_name = job->options->partition_key;
    const struct weld_node *spill = weld_node_child(weld_node_child(job->root, "spill"), base_name);
    if (!spill || spill->kind != WELD_NODE_DATASET || job->options->axis != 0) {
        weld_conflict(job, "%s: --partition-key needs a dataset /spill/%s, joined along axis 0",
                      weld_job_input(job, job->inputs->len - 1)->path, base_name);
        return true;
    }
    g_autoptr(GPtrArray) bases = g_ptr_array_new();
    WELD_EACH_NODE(group, job->root) {
        struct weld_node *base = weld_node_child(group, base_name);
        if (base && base->kind == WELD_NODE_DATASET)
            g_ptr_array_add(bases, base);
        else if (group->parent && group->first_child &&
                 group->first_child->kind == WELD_NODE_DATASET)
            weld_note(job, "%s has no %s, and gets no partition key", group->path, base_name);
    }
    if (!weld_fetch(job, bases, err))
        return false;
    struct keys keys = {job, weld_arena_printf(&job->arena, "%s.seq", base_name),
                        weld_arena_new(&job->arena, GHashTable *, job->inputs->len)};
    index_spill(&keys, spill);
    for (guint i = 0; i < bases->len; i++)
        plan_key(&keys, bases->pdata[i]);
    for (guint i = 0; i < job->inputs->len; i++)
        g_clear_pointer(&keys.spill[i], g_hash_table_unref);
    return true;
}
