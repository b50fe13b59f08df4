/* Works out the values of one cell of an output. */
#include "client/assemble/compose.h"
#include "client/values/convert.h"
#include "client/values/equal.h"
#include <string.h>

bool weld_fail_in_piece(const struct weld_output *output, const struct weld_piece *piece,
                        struct weld_error *err)
{
    g_autofree char *name = weld_piece_name(output, piece);
    return piece->origin && g_str_has_prefix(err->message, piece->origin->file->path)
               ? false
               : weld_fail_in(err, "%s", name);
}

bool weld_piece_values(struct weld_assembler *assembler, const struct weld_output *output,
                       const struct weld_piece *piece, const struct weld_box *box,
                       const struct weld_box *wanted, const struct weld_type *type, void *out,
                       uint8_t *missing, struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_type *stored = weld_piece_source(piece)->type;
    size_t count = weld_box_elements(box);
    bool converts = stored != type || missing || weld_conversion_changes(piece->conversion);
    void *raw = converts ? weld_scratch(assembler->raw, count * stored->size) : out;
    struct weld_view view;
    weld_view_init(&view, raw, box->rank, box->count, stored->size);
    return (weld_sources_read(&assembler->sources, piece, box, wanted, view, arena, err) &&
            (!converts || weld_convert(piece->conversion, stored, raw, type, out, count, missing,
                                       arena, err))) ||
           weld_fail_in_piece(output, piece, err);
}

static bool is_zero(const void *element, size_t size)
{
    const char *bytes = element;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void *fill_or_zeros(const struct weld_dataset *dataset, struct weld_arena *arena)
{
    void *fill = weld_fill_value(dataset, arena);
    return fill ? fill : weld_arena_alloc(arena, dataset->type->size);
}

bool weld_piece_fill_is_neutral(const struct weld_output *output, const struct weld_piece *piece)
{
    const struct weld_dataset *source = weld_piece_source(piece), *dataset = &output->dataset;
    bool arithmetic = weld_combine_is_arithmetic(output->combine);
    if (!arithmetic && !output->disjoint)
        return false;
    if (!arithmetic && weld_piece_is_unchanged(output, piece) &&
        weld_bytes_equal(source->fill, dataset->fill))
        return true;
    g_auto(weld_arena) arena = {0};
    struct weld_error ignored;
    uint8_t missing = false;
    void *converted = weld_arena_alloc(&arena, dataset->type->size),
         *fill = fill_or_zeros(dataset, &arena);
    if (!weld_convert(piece->conversion, source->type, fill_or_zeros(source, &arena), dataset->type,
                      converted, 1, arithmetic ? &missing : NULL, &arena, &ignored))
        return false;
    if (!arithmetic)
        return weld_first_difference(dataset->type, converted, fill, 1, 0) == 1;
    if (output->missing.size)
        return missing &&
               weld_first_difference(dataset->type, output->missing.data, fill, 1, 0) == 1;
    return output->combine == WELD_COMBINE_ADD && is_zero(converted, dataset->type->size) &&
           is_zero(fill, dataset->type->size);
}

static bool part_in_cell(const struct weld_cell *cell, const struct weld_piece *piece,
                         struct weld_box *part)
{
    weld_box_init(part, cell->box.rank, cell->box.start, cell->box.count);
    return weld_box_clip(part, piece->to, piece->count);
}

/* Copies PART, which is dense at VALUES, to its place in an array of shape DIMS that begins at the
 * cell. */
static void place(const struct weld_cell *cell, const hsize_t *dims, void *array,
                  const struct weld_box *part, const void *values, size_t size)
{
    struct weld_view to, from;
    weld_view_init(&to, array, part->rank, dims, size);
    weld_view_move(&to, part->rank, cell->box.start, part->start);
    weld_view_init(&from, values, part->rank, part->count, size);
    weld_view_copy(&to, &from, part->rank, part->count, size);
}

static bool lay(struct weld_assembler *assembler, const struct weld_output *output,
                const struct weld_cell *cell, const struct weld_piece *piece, void *array,
                struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_type *type = output->dataset.type;
    struct weld_box part;
    if (!part_in_cell(cell, piece, &part))
        return true;
    if (weld_piece_is_unchanged(output, piece)) {
        struct weld_view view;
        weld_view_init(&view, array, part.rank, cell->dims, type->size);
        weld_view_move(&view, part.rank, cell->box.start, part.start);
        return weld_sources_read(&assembler->sources, piece, &part, cell->wanted, view, arena,
                                 err) ||
               weld_fail_in_piece(output, piece, err);
    }
    void *values = weld_scratch(assembler->converted, weld_box_elements(&part) * type->size);
    if (!weld_piece_values(assembler, output, piece, &part, cell->wanted, type, values, NULL, arena,
                           err))
        return false;
    place(cell, cell->dims, array, &part, values, type->size);
    return true;
}

/* PART of PIECE, in an array that has the shape of the cell's box. */
static bool spread(struct weld_assembler *assembler, const struct weld_output *output,
                   const struct weld_cell *cell, const struct weld_piece *piece,
                   const struct weld_box *part, const struct weld_type *type, void *array,
                   uint8_t *missing, struct weld_arena *arena, struct weld_error *err)
{
    size_t count = weld_box_elements(part);
    if (count == weld_box_elements(&cell->box))
        return weld_piece_values(assembler, output, piece, part, cell->wanted, type, array, missing,
                                 arena, err);
    void *values = weld_scratch(assembler->converted, count * type->size);
    uint8_t *mask = missing ? (uint8_t *)weld_scratch(assembler->mask, count) : NULL;
    if (!weld_piece_values(assembler, output, piece, part, cell->wanted, type, values, mask, arena,
                           err))
        return false;
    place(cell, cell->box.count, memset(array, 0, weld_box_elements(&cell->box) * type->size), part,
          values, type->size);
    if (missing)
        place(cell, cell->box.count, memset(missing, 1, weld_box_elements(&cell->box)), part, mask,
              1);
    return true;
}

static bool add_term(struct weld_assembler *assembler, const struct weld_output *output,
                     const struct weld_cell *cell, const struct weld_piece *piece,
                     struct weld_arena *arena, struct weld_error *err)
{
    struct weld_total *total = &assembler->total;
    struct weld_box part;
    if (!part_in_cell(cell, piece, &part))
        return true;
    bool gappy =
        weld_conversion_has_missing(piece->conversion) || weld_box_elements(&part) < total->count;
    void *term = weld_scratch(assembler->term, total->count * total->work->size);
    uint8_t *missing = gappy ? (uint8_t *)weld_scratch(assembler->term_mask, total->count) : NULL;
    double *weights =
        piece->weights ? (double *)weld_scratch(assembler->weights, total->count * sizeof(double))
                       : NULL;
    return spread(assembler, output, cell, piece, &part, total->work, term, missing, arena, err) &&
           (!weights || spread(assembler, output, cell, piece->weights, &part,
                               weld_type_known(H5T_NATIVE_DOUBLE), weights, NULL, arena, err)) &&
           (weld_total_add(total, term, missing, piece->weight, weights, err) ||
            weld_fail_in_piece(output, piece, err));
}

static bool add_up(struct weld_assembler *assembler, const struct weld_output *output,
                   const struct weld_cell *cell, void *array, const void *fill,
                   struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_type *type = output->dataset.type;
    size_t count = weld_box_elements(&cell->box);
    weld_total_begin(&assembler->total, output->combine, type, count);
    for (size_t i = 0; i < cell->piece_count; i++)
        if (!add_term(assembler, output, cell, weld_output_piece(output, cell->pieces[i]), arena,
                      err))
            return false;
    bool whole = weld_dims_equal(cell->box.rank, cell->dims, cell->box.count);
    void *result = whole ? array : weld_scratch(assembler->converted, count * type->size);
    if (!weld_total_end(&assembler->total, result,
                        output->missing.size ? output->missing.data : fill,
                        output->missing.size > 0, arena, err))
        return weld_fail_in_piece(
            output,
            weld_output_piece(output, cell->piece_count ? cell->pieces[cell->piece_count - 1] : 0),
            err);
    if (!whole)
        place(cell, cell->dims, array, &cell->box, result, type->size);
    return true;
}

void *weld_compose(struct weld_assembler *assembler, const struct weld_output *output,
                   const struct weld_cell *cell, struct weld_arena *arena, struct weld_error *err)
{
    size_t size = output->dataset.type->size,
           count = weld_element_count(cell->box.rank, cell->dims), covered = 0;
    bool arithmetic = weld_combine_is_arithmetic(output->combine);
    void *array = weld_scratch(assembler->cell, count * size),
         *fill = weld_fill_value(&output->dataset, arena);
    struct weld_box part;
    for (size_t i = 0; output->disjoint && i < cell->piece_count; i++)
        covered += part_in_cell(cell, weld_output_piece(output, cell->pieces[i]), &part)
                       ? weld_box_elements(&part)
                       : 0;
    if ((arithmetic ? weld_box_elements(&cell->box) : covered) != count)
        weld_fill(array, count, fill, size);
    if (arithmetic)
        return add_up(assembler, output, cell, array, fill, arena, err) ? array : NULL;
    /* The piece that is to win goes on last. */
    bool rising = output->disjoint || output->combine == WELD_COMBINE_LAST;
    for (size_t i = 0; i < cell->piece_count; i++)
        if (!lay(assembler, output, cell,
                 weld_output_piece(output, cell->pieces[rising ? i : cell->piece_count - 1 - i]),
                 array, arena, err))
            return NULL;
    return array;
}

bool weld_assembler_read(struct weld_assembler *assembler, const struct weld_origin *origin,
                         void *live, struct weld_arena *arena, struct weld_error *err)
{
    struct weld_output output;
    struct weld_box all;
    weld_output_init(&output, origin->path, origin->dataset);
    weld_box_init(&all, origin->dataset->rank, NULL, origin->dataset->dims);
    const struct weld_piece *piece = weld_output_add(arena, &output, origin, NULL, NULL, NULL);
    bool ok = weld_box_elements(&all) == 0 ||
              weld_piece_values(assembler, &output, piece, &all, &all, origin->dataset->type, live,
                                NULL, arena, err);
    weld_assembler_lend(assembler, NULL, 0);
    weld_output_fini(&output);
    return ok;
}
