/* stack: datasets of one path along a new first axis. */
#include "client/input/names.h"
#include "client/jobs/join.h"
#include "client/jobs/rules.h"
#include "client/plan/scales.h"
#include "client/plan/steps.h"
#include "client/values/common_type.h"

static void plan_labels(struct weld_job *job)
{
    const char *name = job->options->coordinate;
    struct weld_node *node =
        weld_node_add(job, job->root, weld_stack_dimension_name(job), WELD_NODE_DATASET);
    const struct weld_origin *old = weld_node_origin(node, job->old_output);
    if (node->origin_count > (old != NULL) ||
        (job->old_output &&
         (!old || !old->dataset || old->dataset->rank != 1 || weld_origin_is_placeholder(old)))) {
        weld_conflict(job,
                      "%s: %s is taken, or does not label the output's layers; choose another name "
                      "with --dim",
                      weld_job_input(job, 0)->path, node->path);
        return;
    }
    struct weld_dataset layout;
    weld_dataset_init(&layout, NULL, 1, (hsize_t[]){0});
    struct weld_output *output = weld_output_start(job, node, old ? old->dataset : &layout);
    hsize_t length = old ? old->dataset->dims[0] : 0;
    if (old)
        weld_output_add(&job->arena, output, old, NULL, NULL, NULL);
    for (guint i = old != NULL; i < job->inputs->len; i++, length++) {
        const struct weld_attribute *label =
            weld_origin_attribute(weld_node_origin(job->root, weld_job_input(job, i)), name);
        const struct weld_type *type =
            label && weld_attribute_count(label) == 1 && !label->type->has_reference ? label->type
                                                                                     : NULL;
        /* netCDF has strings only of variable length. */
        weld_hid string = H5Tcopy(H5T_C_S1);
        H5Tset_size(string, H5T_VARIABLE);
        if (type && type->class == H5T_STRING)
            type = weld_common_type(type, weld_type_known(string));
        if (!type || !(output->dataset.type = weld_common_type(
                           output->dataset.type ? output->dataset.type : type, type))) {
            weld_conflict(
                job,
                "%s: /: --coordinate needs an attribute %s of one value, like the other inputs'",
                weld_job_input(job, i)->path, name);
            g_clear_pointer(&node->output, weld_output_fini);
            return;
        }
        weld_dataset_init(&layout, label->type, 0, NULL);
        weld_output_add_memory(&job->arena, output, &layout,
                               weld_attribute_live(label, &job->arena), &length);
    }
    weld_output_set_length(output, 0, length, job->options->append);
    weld_node_make_scale(job, node);
}

bool weld_plan_stack(struct weld_job *job, struct weld_error *err)
{
    g_autoptr(GHashTable) coordinates = weld_tree_coordinates(job->root);
    struct weld_node *axis = weld_node_child(job->root, weld_stack_dimension_name(job));
    weld_names_check_order(job);
    if (job->options->coordinate)
        plan_labels(job);
    else if (weld_node_origin(axis, job->old_output) && axis->origin_count == 1 &&
             weld_node_is_scale(axis) && !weld_origin_is_placeholder(axis->origins))
        weld_conflict(job, "%s: %s labels its layers, so the new ones need --coordinate",
                      job->options->output, axis->path);
    if (job->netcdf)
        weld_node_drop_attribute(job, job->root, "_nc3_strict");
    WELD_EACH_NODE(node, job->root) {
        if (node->kind != WELD_NODE_DATASET || node->output || node->origin_count == 0 ||
            (node == axis && node->origin_count == 1 && job->old_output))
            continue;
        const struct weld_rule *rule = weld_rule_for(job->options, node->path, NULL);
        bool once = g_hash_table_contains(coordinates, node) || weld_node_is_bystander(job, node) ||
                    node->origins->dataset->rank < 0;
        if (!weld_rule_missing(job, node))
            continue;
        if (!rule && !once)
            weld_join_layers(job, node);
        else if (!weld_rule_apply(job, node, rule, err))
            return false;
    }
    return !axis || axis->output || axis->kind != WELD_NODE_DATASET || axis->origin_count != 1 ||
           weld_rule_apply(job, axis, NULL, err);
}
