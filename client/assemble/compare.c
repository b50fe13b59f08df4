/* Compares two pieces where they meet. Equal stored chunks are not decoded, so no filter is needed
 * for that, and what neither has stored is not looked at. */
#include "client/assemble/compose.h"
#include "client/values/equal.h"
#include <string.h>

struct comparison {
    struct weld_assembler *assembler;
    const struct weld_output *output;
    const struct weld_piece *pieces[2];
    struct weld_box shared;
    bool fill_agrees;
    char **difference;
};

static void describe(struct comparison *comparison, const struct weld_box *box, size_t index,
                     const char *a, const char *b)
{
    hsize_t place[WELD_MAX_RANK];
    for (int i = box->rank - 1; i >= 0; index /= box->count[i--])
        place[i] = box->start[i] + index % box->count[i];
    g_autofree char *where = weld_shape_text(box->rank, place),
                    *values = weld_difference_text(comparison->output->dataset.type, a, b);
    *comparison->difference =
        box->rank ? g_strdup_printf("%s at %s", values, where) : g_steal_pointer(&values);
}

static bool compare_values(struct comparison *comparison, const struct weld_box *box,
                           struct weld_error *err)
{
    struct weld_assembler *assembler = comparison->assembler;
    const struct weld_type *type = comparison->output->dataset.type;
    size_t count = weld_box_elements(box), size = type->size;
    char *values[] = {weld_scratch(assembler->cell, count * size),
                      weld_scratch(assembler->term, count * size)};
    g_auto(weld_arena) arena = {0};
    for (int i = 0; i < 2; i++)
        if (!weld_piece_values(assembler, comparison->output, comparison->pieces[i], box,
                               &comparison->shared, type, values[i], NULL, &arena, err))
            return false;
    const void *fill = weld_fill_value(&comparison->output->dataset, &arena);
    fill = fill ? fill : weld_arena_alloc(&arena, size);
    for (size_t i = 0; comparison->fill_agrees && i < count; i++)
        if (weld_first_difference(type, values[0] + i * size, fill, 1, 0) == 1)
            memcpy(values[0] + i * size, values[1] + i * size, size);
    size_t at = weld_first_difference(type, values[0], values[1], count, assembler->tolerance);
    if (at < count)
        describe(comparison, box, at, values[0] + at * size, values[1] + at * size);
    weld_team_tick(assembler->team);
    return true;
}

static bool are_twins(const struct comparison *comparison)
{
    const struct weld_piece *a = comparison->pieces[0], *b = comparison->pieces[1];
    const struct weld_dataset *first = weld_piece_source(a), *second = weld_piece_source(b);
    int rank = comparison->shared.rank;
    return a->origin && b->origin && first->layout == H5D_CHUNKED &&
           weld_type_is_plain(first->type) && weld_datasets_stored_alike(first, second) &&
           !a->conversion && !b->conversion && !a->step && !b->step &&
           weld_dims_equal(rank, a->from, b->from) && weld_dims_equal(rank, a->to, b->to) &&
           weld_dims_equal(first->rank, first->dims, second->dims);
}

static bool compare_chunk(struct comparison *comparison, uint64_t number, struct weld_error *err)
{
    struct weld_assembler *assembler = comparison->assembler;
    GString *stored[] = {assembler->cell, assembler->term};
    uint32_t masks[2] = {0};
    struct weld_box chunk, part = comparison->shared;
    for (int i = 0; i < 2; i++) {
        const struct weld_piece *piece = comparison->pieces[i];
        struct weld_source *source = weld_sources_get(&assembler->sources, piece->origin, err);
        if (!source)
            return weld_fail_in_piece(comparison->output, piece, err);
        weld_grid_box(&source->chunks.grid, number, &chunk);
        if (!weld_piece_clip_to_source(piece, &part, chunk.start, chunk.count))
            return true;
        g_string_truncate(stored[i], 0);
        if (weld_chunks_has(&source->chunks, number) &&
            !weld_sources_read_chunk(&assembler->sources, source, chunk.start, stored[i], &masks[i],
                                     err))
            return weld_fail_in_piece(comparison->output, piece, err);
    }
    return (masks[0] == masks[1] && g_string_equal(stored[0], stored[1])) ||
           compare_values(comparison, &part, err);
}

static bool compare_twins(struct comparison *comparison, struct weld_error *err)
{
    for (int i = 0; i < 2; i++) {
        struct weld_source *source =
            weld_sources_get(&comparison->assembler->sources, comparison->pieces[i]->origin, err);
        if (!source)
            return weld_fail_in_piece(comparison->output, comparison->pieces[i], err);
        g_autoptr(GArray) numbers =
            source->chunks.stored ? g_array_ref(source->chunks.stored) : NULL;
        for (uint64_t k = 0, count = numbers ? numbers->len : source->chunks.grid.total;
             k < count && !*comparison->difference; k++)
            if (!compare_chunk(comparison, numbers ? g_array_index(numbers, uint64_t, k) : k, err))
                return false;
        if (!numbers)
            break;
    }
    return true;
}

static bool compare_blocks(struct comparison *comparison, struct weld_error *err)
{
    const struct weld_box *shared = &comparison->shared;
    const struct weld_piece *first = comparison->pieces[0];
    const struct weld_dataset *source = weld_piece_source(first);
    hsize_t block[WELD_MAX_RANK];
    weld_run_shape(shared->rank, shared->count, comparison->output->dataset.type->size, WELD_MIB,
                   block);
    if (source->layout == H5D_CHUNKED && first->new_axes == 0 &&
        weld_chunk_bytes(source) > 64 * WELD_KIB)
        memcpy(block, source->chunk, sizeof block);
    struct weld_grid grid;
    struct weld_cells each;
    weld_grid_init(&grid, shared->rank, comparison->output->dataset.dims, block);
    for (weld_cells_begin(&each, &grid, shared); each.more && !*comparison->difference;
         weld_cells_next(&each)) {
        struct weld_box part = *shared;
        if (weld_box_clip(&part, each.at, block) && !compare_values(comparison, &part, err))
            return false;
    }
    return true;
}

bool weld_assembler_compare(struct weld_assembler *assembler, const struct weld_output *output,
                            const struct weld_piece *a, const struct weld_piece *b,
                            bool fill_agrees, char **difference, struct weld_error *err)
{
    struct comparison comparison = {
        assembler, output, {a, b}, .fill_agrees = fill_agrees, .difference = difference};
    *difference = NULL;
    weld_box_init(&comparison.shared, output->dataset.rank, a->to, a->count);
    if (!weld_box_clip(&comparison.shared, b->to, b->count))
        return true;
    bool ok = (are_twins(&comparison) ? compare_twins : compare_blocks)(&comparison, err);
    weld_sources_drop_chunks(&assembler->sources);
    return ok;
}
