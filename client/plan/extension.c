/* --append: decides between extending the old output and rebuilding it. */
#include "client/plan/steps.h"
#include "proto/codec/codec.h"

static const char *dataset_obstacle(const struct weld_options *options,
                                    const struct weld_output *output, const struct weld_origin *old)
{
    const struct weld_dataset *was = old->stored, *dataset = &output->dataset;
    const struct weld_piece *first = output->pieces->len ? weld_output_piece(output, 0) : NULL;
    if (!first || first->origin != old || dataset->rank != was->rank ||
        !weld_piece_is_whole(first, dataset->rank))
        return "is replaced or rearranged";
    if (!weld_piece_is_unchanged(output, first))
        return "must change its type or meaning";
    if (output->pieces->len == 1 && weld_dims_equal(was->rank, was->dims, dataset->dims))
        return NULL;
    for (int i = 0; i < was->rank; i++)
        if (first->to[i] != 0 || dataset->dims[i] > was->max[i] ||
            (was->layout != H5D_CHUNKED && dataset->dims[i] != was->dims[i]))
            return first->to[i] ? "is rearranged" : "cannot grow";
    if (was->layout == H5D_VIRTUAL || was->external || was->chunk_options)
        return "is stored in a way that cannot be extended";
    if (!weld_bytes_equal(was->fill, dataset->fill) ||
        (output->has_holes && was->fill_time != dataset->fill_time))
        return "needs another fill value";
    struct weld_error ignored;
    const struct weld_pipeline *asked =
        options->compress && was->rank > 0
            ? weld_codec_parse(options->compress, was->type->size, &ignored)
            : NULL;
    if ((asked && weld_type_is_plain(was->type) &&
         !weld_pipelines_interchange(asked, was->pipeline)))
        return "is to have other filters";
    for (int i = 0; options->chunks.count == was->rank && i < was->rank; i++)
        if (was->chunk[i] != MIN(options->chunks.values[i], was->max[i]))
            return "is to have other chunks";
    return NULL;
}

static const char *obstacle(const struct weld_job *job, const struct weld_node *node)
{
    const struct weld_origin *old = weld_node_origin(node, job->old_output);
    if (!old)
        return node->replaces_old ? "is replaced" : NULL;
    if (node->kind == WELD_NODE_GROUP && job->netcdf && !job->old_output->netcdf &&
        !(old->order & WELD_LINKS_TRACKED))
        return "does not record creation order, which netCDF needs";
    return node->output ? dataset_obstacle(job->options, node->output, old) : NULL;
}

void weld_plan_extension(struct weld_job *job)
{
    if (!job->old_output)
        return;
    if (!job->old_output->usual_format || job->options->job == WELD_PACK) {
        weld_note(job, "%s was rebuilt, as %s", job->options->output,
                  job->old_output->usual_format ? "its items are kept sorted"
                                                : "its format cannot be extended");
        return;
    }
    WELD_EACH_NODE(node, job->root) {
        const char *reason = obstacle(job, node);
        if (reason) {
            weld_note(job, "%s was rebuilt, as its %s %s", job->options->output, node->path,
                      reason);
            return;
        }
    }
    job->in_place = true;
    WELD_EACH_NODE(node, job->root) {
        const struct weld_origin *old = weld_node_origin(node, job->old_output);
        if (!old || !node->output)
            continue;
        struct weld_dataset grown = *old->stored;
        for (int i = 0; i < grown.rank; i++)
            grown.dims[i] = node->output->dataset.dims[i];
        node->output->dataset = grown;
        node->output->extends = true;
    }
}
