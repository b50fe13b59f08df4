/* tile: pieces of one domain, each in its place. */
#include "client/input/names.h"
#include "client/jobs/rules.h"
#include "client/plan/steps.h"
#include "client/tiles/convention.h"

static const struct weld_convention *find_convention(struct weld_job *job)
{
    static const struct weld_convention *const conventions[] = {&weld_fms, &weld_nemo, &weld_cholla,
                                                                &weld_dedalus};
    if (job->options->offset_attr)
        return &weld_by_offset;
    if (job->options->grid.count)
        return &weld_by_grid;
    const struct weld_input *input = weld_job_input(job, job->old_output != NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++)
        if (conventions[i]->detect(job, input))
            return conventions[i];
    WELD_EACH_NODE(node, job->root)
        WELD_EACH_ORIGIN(origin, node)
            if (node->kind == WELD_NODE_DATASET &&
                !weld_dims_equal(origin->dataset->rank, origin->dataset->dims,
                                 node->origins->dataset->dims)) {
                weld_conflict_shapes(job, node, origin, node->origins,
                                     "no attribute says where these tiles go; use --offset-attr or "
                                     "--grid, or `h5weld concat`");
                return NULL;
            }
    weld_conflict(job,
                  "%s: no attribute of FMS, NEMO, Cholla or Dedalus says where it goes; use "
                  "--offset-attr or --grid",
                  input->path);
    return NULL;
}

static bool grid_fits(const struct weld_tiling *tiling)
{
    struct weld_job *job = tiling->job;
    const struct weld_numbers *grid = &job->options->grid;
    uint64_t places = weld_element_count(grid->count, grid->values),
             inputs = job->inputs->len - (job->old_output != NULL);
    const struct weld_origin *model = tiling->model ? tiling->model->origins : NULL;
    /* Only an axis that counts records can go unnamed. */
    bool named =
        model && (tiling->model_rank == grid->count || (tiling->model_rank == grid->count + 1 &&
                                                        model->dataset->max[0] == H5S_UNLIMITED));
    weld_names_check_order(job);
    if (places != inputs)
        weld_conflict(job,
                      "%s: --grid has %" PRIu64 " places, but there are %" PRIu64
                      " inputs; none may be missing",
                      job->options->output, places, inputs);
    else if (!named)
        weld_conflict(job,
                      "%s: %s has %d axes, so --grid needs as many numbers; 1 leaves an axis whole",
                      weld_job_input(job, 0)->path, tiling->model ? tiling->model->path : "/",
                      tiling->model_rank);
    return places == inputs && named;
}

bool weld_plan_tile(struct weld_job *job, struct weld_error *err)
{
    const struct weld_convention *convention = find_convention(job);
    struct weld_tiling tiling;
    weld_tiling_init(&tiling, job, convention);
    if (!convention || (convention == &weld_by_grid && !grid_fits(&tiling)))
        return true;
    int64_t declared = 0;
    if (convention->file_count &&
        weld_origin_integers(job->root->origins, convention->file_count, &declared, 1))
        weld_rule_count_files(job, convention->file_count, declared);
    if (convention->detect && job->options->ghost.count)
        weld_conflict(job,
                      "%s: its attributes already say which cells to drop; --ghost goes with "
                      "--offset-attr or --grid",
                      weld_job_input(job, 0)->path);
    WELD_EACH_NODE(node, job->root) {
        const struct weld_rule *rule = weld_rule_for(job->options, node->path, NULL);
        if (convention->update && node->origin_count)
            convention->update(job, node);
        if (node->kind != WELD_NODE_DATASET || node->output || !weld_rule_missing(job, node))
            continue;
        enum weld_combine combine = weld_rule_combine(rule);
        if (rule && combine == WELD_COMBINE_AGREE) {
            if (!weld_rule_apply(job, node, rule, err))
                return false;
        } else if (!rule || weld_rule_can_add(job, node)) {
            weld_tiling_plan(&tiling, node, combine);
            if (!weld_rule_weigh(job, node, rule, err))
                return false;
        }
    }
    return true;
}
