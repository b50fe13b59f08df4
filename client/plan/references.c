/* Fits the inputs' references to the plan. */
#include "client/plan/steps.h"
#include "proto/data/selection.h"

static bool move_region(const struct weld_node *target, const struct weld_input *input,
                        struct weld_reference *reference, struct weld_arena *arena,
                        struct weld_error *err)
{
    const struct weld_output *output = target->output;
    const struct weld_dataset *dataset = &output->dataset;
    const struct weld_piece *own = NULL;
    WELD_EACH_PIECE(piece, output)
        if (!own || (piece->origin && piece->origin->input == input))
            own = piece;
    /* It keeps its shape if it is kept once, or is one virtual dataset whose sources are now its
     * pieces. */
    if (!own ||
        (target->origin_count == 1 && !target->origins->cut_start &&
         target->origins->stored->rank == dataset->rank) ||
        (weld_piece_is_whole(own, dataset->rank) && own->new_axes == 0 &&
         weld_dims_equal(dataset->rank, own->count, dataset->dims)))
        return true;
    if (own->new_axes != 0 || !weld_piece_is_whole(own, dataset->rank) || reference->draft.size)
        return weld_fail(err,
                         "it refers to a region of %s, which the job cuts or stacks; leave one of "
                         "them out with --exclude",
                         output->path);
    weld_hid space = weld_space_create(dataset->rank, dataset->dims, NULL);
    struct weld_cursor in = weld_cursor_on(reference->region);
    g_autoptr(GString) moved = g_string_new(NULL);
    if (!weld_get_selection(&in, space, own->to, err))
        return false;
    if (H5Sget_select_type(space) == H5S_SEL_ALL)
        weld_put_box_selection(moved, dataset->rank, own->to, NULL, own->count);
    else if (!weld_put_selection(moved, space, err))
        return false;
    reference->region = weld_bytes_kept(arena, weld_bytes_of(moved));
    return true;
}

bool weld_plan_place_reference(void *context, const struct weld_input *input,
                               const struct weld_reference **reference, struct weld_arena *arena,
                               struct weld_error *err)
{
    struct weld_job *job = context;
    const struct weld_node *target = weld_node_find(job->root, (*reference)->path);
    if (!target) {
        weld_note(job, "references to %s are now null, as the output does not have it",
                  (*reference)->path);
        *reference = NULL;
    }
    if (!target || !target->output ||
        ((*reference)->region.size == 0 && (*reference)->draft.size <= 1))
        return true;
    struct weld_reference *moved = weld_arena_copy(arena, *reference, sizeof *moved);
    *reference = moved;
    return move_region(target, input, moved, arena, err);
}
