/* Runs the steps of planning. */
#include "client/plan/scales.h"
#include "client/plan/steps.h"
#include "proto/base/activity.h"

static void settle_layouts(struct weld_job *job)
{
    struct weld_error err;
    WELD_EACH_NODE(node, job->root) {
        struct weld_output *output = node->output;
        if (output && !output->mappings &&
            (!weld_output_flatten(job, &job->arena, output, &err) ||
             !weld_output_choose_layout(job->options, output, &err)))
            weld_conflict(job, "%s", err.message);
    }
}

bool weld_plan(struct weld_job *job, struct weld_error *err)
{
    static bool (*const planners[])(struct weld_job *, struct weld_error *) = {
        [WELD_MERGE] = weld_plan_merge, [WELD_CONCAT] = weld_plan_concat,
        [WELD_STACK] = weld_plan_stack, [WELD_TILE] = weld_plan_tile,
        [WELD_SUM] = weld_plan_sum,     [WELD_PACK] = weld_plan_pack};
    weld_team_state(job->team, "scanning");
    if (!weld_scan(job, err))
        return false;
    weld_team_state(job->team, "planning");
    weld_plan_cuts(job);
    /* A dry run goes on, to show all conflicts at once. */
    if (job->inputs->len <= (job->old_output ? 1 : 0) ||
        (weld_job_has_conflicts(job) && !job->options->dry_run))
        return true;
    weld_plan_drop_table_indexes(job);
    weld_tree_link_bounds(job->root);
    if (!weld_plan_order(job, err) || !planners[job->options->job](job, err))
        return false;
    weld_plan_describe_tables(job);
    job->files->place = weld_plan_place_reference;
    job->files->place_context = job;
    if ((!weld_job_has_conflicts(job) || job->options->dry_run) &&
        !weld_plan_check_agreement(job, err))
        return false;
    weld_plan_scales(job);
    weld_plan_attributes(job);
    if (job->options->link)
        weld_plan_links(job);
    weld_plan_extension(job);
    settle_layouts(job);
    weld_activity_on(NULL);
    return true;
}

uint64_t weld_plan_bytes(const struct weld_job *job)
{
    uint64_t bytes = 0;
    WELD_EACH_NODE(node, job->root) {
        const struct weld_output *output = node->output;
        if (!output || output->mappings)
            continue;
        uint64_t own = weld_output_stored_bytes(output);
        /* A sum is about as large as its largest term. The chunks that it replaces wait in the log.
         */
        if (weld_combine_is_arithmetic(output->combine) && output->pieces->len > 0) {
            uint64_t largest = 0, old = weld_piece_stored_bytes(weld_output_piece(output, 0),
                                                                output->dataset.rank);
            WELD_EACH_PIECE(piece, output)
                largest = MAX(largest, weld_piece_stored_bytes(piece, output->dataset.rank));
            own = MIN(own, largest) + (output->extends ? MIN(own, old) : 0);
        }
        bytes += own;
    }
    return bytes;
}
