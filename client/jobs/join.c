/* Joins a dataset's origins. */
#include "client/jobs/join.h"
#include "client/jobs/meaning.h"
#include "client/jobs/rules.h"
#include "client/plan/scales.h"
#include "client/provenance/provenance.h"
#include "client/values/common_type.h"

static hsize_t rows_of(const struct weld_origin *origin, int axis)
{
    axis += axis < 0 && origin ? origin->dataset->rank : 0;
    return origin && axis >= 0 && axis < origin->dataset->rank ? origin->dataset->dims[axis] : 0;
}

static bool alike_but_on(const struct weld_dataset *a, const struct weld_dataset *b, int axis)
{
    for (int i = 0; a->rank == b->rank && i < a->rank; i++)
        if (i != axis && a->dims[i] != b->dims[i])
            return false;
    return a->rank == b->rank;
}

/* For index columns: adds to each piece the rows that another dataset had before its input. */
static void add_offsets(struct weld_job *job, struct weld_node *node, const char *path)
{
    struct weld_output *output = node->output;
    const struct weld_node *counted = weld_node_find(node->parent, path);
    if (!counted || counted->kind != WELD_NODE_DATASET ||
        !weld_type_is_number(output->dataset.type)) {
        weld_conflict(job, "%s: %s: --rule offset needs it to hold numbers, and a dataset %s",
                      node->origins->input->path, node->path, path);
        return;
    }
    g_autofree hsize_t *before = g_new0(hsize_t, job->inputs->len + 1);
    for (guint i = 0; i < job->inputs->len; i++)
        before[i + 1] = before[i] + rows_of(weld_node_origin(counted, weld_job_input(job, i)),
                                            job->options->axis);
    WELD_EACH_PIECE(piece, output) {
        struct weld_meaning meaning;
        weld_meaning_read(job, node, piece->origin, &meaning);
        struct weld_conversion conversion =
            piece->conversion ? *piece->conversion : meaning.reading;
        conversion.unpacks &= piece->conversion != NULL;
        conversion.shift += before[piece->origin->input->index];
        piece->conversion = weld_arena_copy(&job->arena, &conversion, sizeof conversion);
    }
    if (!weld_number_bytes(&job->arena, output->dataset.type, before[job->inputs->len]).size) {
        const struct weld_type *wide =
            weld_integer_type(8, weld_type_is_signed(output->dataset.type));
        if (output->dataset.fill.size)
            output->dataset.fill = weld_number_bytes(
                &job->arena, wide, weld_number_at(output->dataset.type, output->dataset.fill.data));
        output->dataset.type = wide;
    }
}

/* Returns the length. */
static hsize_t add_rows(struct weld_job *job, struct weld_node *node, int axis, const GArray *rows)
{
    struct weld_output *output = node->output;
    hsize_t from[WELD_MAX_RANK] = {0}, to[WELD_MAX_RANK] = {0}, count[WELD_MAX_RANK];
    memcpy(count, output->dataset.dims, sizeof count);
    for (guint i = 0; i < (rows ? rows->len : node->origin_count); i++) {
        const struct weld_origin *origin =
            rows ? weld_node_origin(
                       node, weld_job_input(job, g_array_index(rows, struct weld_rows, i).input))
                 : &node->origins[i];
        hsize_t held = rows_of(origin, axis);
        struct weld_rows run =
            rows ? g_array_index(rows, struct weld_rows, i) : (struct weld_rows){0, 0, held};
        from[axis] = run.from;
        count[axis] = MIN(run.count, held - MIN(held, run.from));
        output->has_holes |= count[axis] < run.count;
        if (origin && alike_but_on(origin->dataset, &output->dataset, axis) &&
            (count[axis] > 0 || output->pieces->len == 0))
            weld_output_add(&job->arena, output, origin, from, count, to);
        to[axis] += run.count;
    }
    return to[axis];
}

void weld_join_rows(struct weld_job *job, struct weld_node *node, int axis, const GArray *rows,
                    const struct weld_rule *rule)
{
    /* An input without rows need not have the right shape. */
    const struct weld_origin *model = node->origins;
    WELD_EACH_ORIGIN(origin, node)
        if (rows_of(model, axis) == 0 && rows_of(origin, axis) > 0)
            model = origin;
    axis += axis < 0 ? model->dataset->rank : 0;
    if (axis < 0 || axis >= model->dataset->rank) {
        weld_conflict(job, "%s: %s has no such axis to join along; use --rule '%s=stack'",
                      model->input->path, node->path, node->path);
        return;
    }
    WELD_EACH_ORIGIN(origin, node)
        if (!alike_but_on(origin->dataset, model->dataset, axis) &&
            weld_dataset_bytes(origin->dataset) > 0) {
            weld_conflict_shapes(
                job, node, origin, model,
                "they must be alike on all axes but the joined one (see --axis and --dim)");
            return;
        }
    struct weld_output *output = weld_output_start(job, node, model->dataset);
    hsize_t length = add_rows(job, node, axis, rows);
    /* Appending to an output whose axis is fixed rebuilds it; that need not happen twice. */
    bool fits_old = model->input == job->old_output && length <= model->dataset->max[axis];
    bool unlimited =
        (job->options->append && !fits_old) || model->dataset->max[axis] == H5S_UNLIMITED;
    if (weld_origin_is_placeholder(model)) {
        weld_node_plan_placeholder(job, node, length,
                                   job->options->append && !(fits_old && !unlimited));
        return;
    }
    weld_output_set_length(output, axis, length, unlimited);
    weld_reconcile(job, node);
    if (rule && rule->kind == WELD_RULE_OFFSET)
        add_offsets(job, node, rule->argument);
}

const char *weld_stack_dimension_name(const struct weld_job *job)
{
    const struct weld_options *options = job->options;
    if (options->dim && options->job == WELD_STACK)
        return options->dim;
    return options->coordinate && !job->netcdf ? options->coordinate : "record";
}

static hsize_t old_layers_of(const struct weld_job *job, const struct weld_node *node)
{
    const struct weld_origin *old = weld_node_origin(node, job->old_output);
    bool stacked = old && node->origin_count > 1 && old->dataset &&
                   old->dataset->rank == node->origins[1].dataset->rank + 1;
    return stacked && old->dataset->rank > 0 ? old->dataset->dims[0] : 0;
}

hsize_t weld_stack_old_layers(const struct weld_job *job)
{
    WELD_EACH_NODE(node, job->old_output ? job->root : NULL)
        if (node->kind == WELD_NODE_DATASET && old_layers_of(job, node))
            return old_layers_of(job, node);
    return job->old_output ? weld_provenance_input_count(job) : 0;
}

static struct weld_node *new_dimension(struct weld_job *job, hsize_t length)
{
    const char *name = weld_stack_dimension_name(job);
    struct weld_node *scale = weld_node_child(job->root, name);
    if (scale && scale->origin_count > (weld_node_origin(scale, job->old_output) ? 1U : 0U)) {
        weld_conflict(job, "%s: /%s exists already; give the new dimension another name with --dim",
                      scale->origins[scale->origin_count - 1].input->path, name);
        return NULL;
    }
    if (job->netcdf && !(scale && scale->output &&
                         (job->options->coordinate || scale->output->dataset.max[0] >= length)))
        weld_node_plan_placeholder(job,
                                   scale = weld_node_add(job, job->root, name, WELD_NODE_DATASET),
                                   length, job->options->append);
    return scale;
}

void weld_join_layers(struct weld_job *job, struct weld_node *node)
{
    const struct weld_origin *old = weld_node_origin(node, job->old_output),
                             *model = &node->origins[old && node->origin_count > 1];
    struct weld_dataset stacked = *model->dataset;
    int rank = stacked.rank;
    bool only_old = model == old;
    if (rank == WELD_MAX_RANK || rank < 0 || (job->netcdf && weld_origin_is_scale(model))) {
        weld_conflict(job, "%s: %s cannot take a new axis; use --rule '%s=first'",
                      model->input->path, node->path, node->path);
        return;
    }
    for (int i = rank; !only_old && i > 0; i--) {
        stacked.dims[i] = stacked.dims[i - 1];
        stacked.max[i] = stacked.max[i - 1];
    }
    stacked.rank += !only_old;
    stacked.dims[0] = stacked.max[0] = 0;
    struct weld_output *output = weld_output_start(job, node, &stacked);
    /* In a stack each input has its layer, also where it lacks this dataset. */
    bool by_input = job->options->job == WELD_STACK;
    hsize_t to[WELD_MAX_RANK] = {0},
            before = old        ? rows_of(old, 0)
                     : by_input ? weld_stack_old_layers(job)
                                : 0,
            count = 0;
    WELD_EACH_ORIGIN(origin, node) {
        const struct weld_dataset *own = origin->dataset;
        int extra = origin == old;
        if (own->rank != stacked.rank - 1 + extra ||
            !weld_dims_equal(stacked.rank - 1, own->dims + extra, stacked.dims + 1)) {
            weld_conflict_shapes(
                job, node, origin, model,
                extra ? "to append to a stack, it must have one more axis than the inputs" : NULL);
            return;
        }
        to[0] = extra ? 0
                      : before +
                            (by_input ? origin->input->index - (job->old_output != NULL) : count++);
        weld_output_add(&job->arena, output, origin, NULL, NULL, to);
    }
    hsize_t length = before + (by_input ? job->inputs->len - (job->old_output != NULL) : count);
    output->has_holes = length > (old ? before - 1 : 0) + node->origin_count;
    weld_output_set_length(output, 0, length, job->options->append);
    weld_reconcile(job, node);

    struct weld_node *scales[WELD_MAX_RANK + 1] = {
        job->netcdf || job->options->coordinate ? new_dimension(job, length) : NULL};
    weld_origin_scales(node, model, scales + !only_old);
    bool has_scales = false;
    for (int i = 0; i < stacked.rank; i++)
        has_scales |= scales[i] != NULL;
    if (has_scales || weld_origin_attribute(model, "DIMENSION_LABELS"))
        weld_node_set_scales(job, node, scales);
}
