/* Compares a dataset's values with its pieces, cell by cell. */
#include "client/input/driver.h"
#include "client/input/read.h"
#include "client/values/convert.h"
#include "client/values/equal.h"
#include "client/verify/verify.h"
#include "proto/codec/plugins.h"

enum { BLOCK_BYTES = 1 << 20, CELLS_AT_ONCE = 256, DENSE_RATIO = 64 };

struct check {
    struct weld_job *job;
    struct weld_sources *sources;
    const struct weld_output *output;
    struct weld_output as_stored; /* with the result's own layout */
    const struct weld_origin *actual;
    struct weld_grid grid;
    GPtrArray *near; /* the pieces that may touch the cells at hand */
    struct weld_total total;
};

static void *read_plainly(struct check *check, const struct weld_origin *origin,
                          const struct weld_box *box, const hsize_t *step, struct weld_arena *arena,
                          struct weld_error *err)
{
    const struct weld_dataset *stored = origin->stored;
    struct weld_source *source = weld_sources_get(check->sources, origin, err);
    void *values = weld_arena_alloc(arena, weld_box_elements(box) * stored->type->size);
    weld_fill(values, weld_box_elements(box), weld_fill_value(stored, arena), stored->type->size);
    bool ok = source && weld_plugins_register(stored->pipeline, err) &&
              ((origin->stored_bytes == 0 && stored->layout != H5D_VIRTUAL && !stored->external) ||
               weld_read_box(check->sources->files, origin->file, source->dataset, stored->type,
                             box->rank, box->start, step, box->count, values, arena, err));
    return ok ? values : NULL;
}

/* Puts PIECE's values where it meets CELL into ARRAY, which has the cell's shape and TYPE. MISSING,
 * of that shape too, may be NULL. */
static bool put_piece(struct check *check, const struct weld_piece *piece,
                      const struct weld_box *cell, const struct weld_type *type, void *array,
                      uint8_t *missing, struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_dataset *source = weld_piece_source(piece);
    struct weld_box part = *cell, from;
    struct weld_view view, dense;
    hsize_t step[WELD_MAX_RANK];
    weld_box_clip(&part, piece->to, piece->count);
    weld_piece_source_box(piece, &part, &from, step);
    size_t count = weld_box_elements(&part);
    void *raw = piece->origin ? read_plainly(check, piece->origin, &from, step, arena, err)
                              : weld_arena_alloc(arena, count * source->type->size);
    if (!piece->origin) {
        weld_view_init(&view, piece->memory, from.rank, source->dims, source->type->size);
        weld_view_move(&view, from.rank, NULL, from.start);
        weld_view_init(&dense, raw, from.rank, from.count, source->type->size);
        weld_view_copy(&dense, &view, from.rank, from.count, source->type->size);
    }
    void *values = weld_arena_alloc(arena, count * type->size);
    uint8_t *mask = missing ? weld_arena_alloc(arena, count) : NULL;
    if (!raw ||
        !weld_convert(piece->conversion, source->type, raw, type, values, count, mask, arena, err))
        return false;
    for (int pass = 0; pass < (missing ? 2 : 1); pass++) {
        size_t size = pass ? 1 : type->size;
        weld_view_init(&view, pass ? missing : array, cell->rank, cell->count, size);
        weld_view_move(&view, cell->rank, cell->start, part.start);
        weld_view_init(&dense, pass ? mask : values, part.rank, part.count, size);
        for (int i = 0; i < part.rank; i++)
            if (weld_piece_step(piece, i) < 0) {
                dense.first += (int64_t)(part.count[i] - 1) * dense.strides[i];
                dense.strides[i] *= -1;
            }
        weld_view_copy(&view, &dense, part.rank, part.count, size);
    }
    return true;
}

static bool add_piece(struct check *check, const struct weld_piece *piece,
                      const struct weld_box *cell, struct weld_error *err)
{
    g_auto(weld_arena) arena = {0};
    size_t count = weld_box_elements(cell);
    void *term = weld_arena_alloc(&arena, count * check->total.work->size);
    uint8_t *missing = memset(weld_arena_alloc(&arena, count), 1, count);
    double *weights = piece->weights ? weld_arena_new(&arena, double, count) : NULL;
    return put_piece(check, piece, cell, check->total.work, term, missing, &arena, err) &&
           (!weights || put_piece(check, piece->weights, cell, weld_type_known(H5T_NATIVE_DOUBLE),
                                  weights, NULL, &arena, err)) &&
           weld_total_add(&check->total, term, missing, piece->weight, weights, err);
}

static void *expect(struct check *check, const GPtrArray *pieces, const struct weld_box *cell,
                    struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_output *output = check->output;
    const struct weld_type *type = output->dataset.type;
    size_t count = weld_box_elements(cell);
    void *array = weld_arena_alloc(arena, count * type->size),
         *fill = weld_fill_value(&output->dataset, arena);
    bool arithmetic = weld_combine_is_arithmetic(output->combine),
         backwards = !arithmetic && output->combine != WELD_COMBINE_LAST;
    weld_fill(array, count, fill, type->size);
    if (arithmetic)
        weld_total_begin(&check->total, output->combine, type, count);
    for (guint i = 0; i < pieces->len; i++) {
        const struct weld_piece *piece = pieces->pdata[backwards ? pieces->len - 1 - i : i];
        if (!(arithmetic ? add_piece(check, piece, cell, err)
                         : put_piece(check, piece, cell, type, array, NULL, arena, err)))
            return NULL;
    }
    return !arithmetic || weld_total_end(&check->total, array,
                                         output->missing.size ? output->missing.data : fill, false,
                                         arena, err)
               ? array
               : NULL;
}

/* Equal stored bytes under equal filters are equal values, and need no filter to be installed. */
static bool is_stored_alike(struct check *check, const struct weld_piece *piece,
                            const struct weld_box *cell)
{
    struct weld_error ignored;
    hsize_t start[WELD_MAX_RANK];
    if (weld_piece_recode_reason(&check->as_stored, piece) ||
        !weld_piece_chunk_for(&check->as_stored, piece, cell, start))
        return false;
    GString *stored[] = {check->sources->stored, check->sources->staging};
    uint32_t masks[2] = {0};
    for (int i = 0; i < 2; i++) {
        struct weld_source *source =
            weld_sources_get(check->sources, i ? check->actual : piece->origin, &ignored);
        const hsize_t *at = i ? cell->start : start;
        g_string_truncate(stored[i], 0);
        if (!source ||
            (weld_chunks_has(&source->chunks, weld_grid_number(&source->chunks.grid, at)) &&
             !weld_input_read_chunk(source->dataset, at, stored[i], &masks[i], &ignored)))
            return false;
    }
    return masks[0] == masks[1] && g_string_equal(stored[0], stored[1]) &&
           (stored[0]->len > 0 ||
            weld_bytes_equal(piece->origin->stored->fill, check->actual->stored->fill));
}

static bool check_cell(struct check *check, const struct weld_box *cell, struct weld_error *err)
{
    const struct weld_type *type = check->output->dataset.type,
                           *stored = check->actual->stored->type;
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    for (guint i = 0; i < check->near->len; i++) {
        const struct weld_piece *piece = check->near->pdata[i];
        struct weld_box shared;
        weld_box_init(&shared, cell->rank, cell->start, cell->count);
        if (weld_box_clip(&shared, piece->to, piece->count))
            g_ptr_array_add(pieces, (void *)piece);
    }
    weld_team_tick(check->job->team);
    if (pieces->len == 1 && is_stored_alike(check, pieces->pdata[0], cell))
        return true;
    g_auto(weld_arena) arena = {0};
    size_t count = weld_box_elements(cell);
    char *wanted = expect(check, pieces, cell, &arena, err),
         *raw = wanted ? read_plainly(check, check->actual, cell, NULL, &arena, err) : NULL;
    char *held = stored == type ? raw : weld_arena_alloc(&arena, count * type->size);
    if (!raw ||
        (stored != type && !weld_convert(NULL, stored, raw, type, held, count, NULL, &arena, err)))
        return false;
    size_t at = weld_first_difference(type, held, wanted, count, check->job->options->tolerance);
    if (at == count)
        return true;
    g_autofree char *values =
        weld_difference_text(type, held + at * type->size, wanted + at * type->size);
    hsize_t place[WELD_MAX_RANK];
    for (int i = cell->rank - 1; i >= 0; at /= cell->count[i--])
        place[i] = cell->start[i] + at % cell->count[i];
    g_autofree char *where = weld_shape_text(cell->rank, place);
    return weld_fail(err, "%s at %s", values, where);
}

static bool add_stored_cells(struct check *check, const struct weld_piece *piece, GArray *cells,
                             struct weld_error *err)
{
    bool chunked = piece->origin && piece->origin->stored->layout == H5D_CHUNKED;
    struct weld_source *source =
        chunked ? weld_sources_get(check->sources, piece->origin, err) : NULL;
    const GArray *stored = source ? source->chunks.stored : NULL;
    if (piece->origin && piece->origin->stored_bytes == 0 &&
        piece->origin->stored->layout != H5D_VIRTUAL)
        return true;
    for (guint i = 0; i < (stored ? stored->len : 1); i++) {
        struct weld_box box, chunk;
        struct weld_cells each;
        weld_box_init(&box, check->grid.rank, piece->to, piece->count);
        if (stored)
            weld_grid_box(&source->chunks.grid, g_array_index(stored, uint64_t, i), &chunk);
        if (!stored || weld_piece_clip_to_source(piece, &box, chunk.start, chunk.count))
            for (weld_cells_begin(&each, &check->grid, &box); each.more; weld_cells_next(&each))
                g_array_append_vals(cells, &(uint64_t){weld_grid_number(&check->grid, each.at)}, 1);
    }
    return source || !chunked;
}

/* Of a dataset that is nearly all fill: the cells that either side has stored, and the first and
 * the last, which show the fill. */
static bool list_stored_cells(struct check *check, GArray *cells, struct weld_error *err)
{
    g_auto(weld_arena) arena = {0};
    g_array_append_vals(cells, (uint64_t[]){0, check->grid.total - 1}, 2);
    WELD_EACH_PIECE(piece, check->output)
        if (!add_stored_cells(check, piece, cells, err))
            return false;
    struct weld_output whole;
    weld_output_init(&whole, "", check->actual->stored);
    bool ok =
        check->actual->stored->layout == H5D_VIRTUAL ||
        add_stored_cells(check, weld_output_add(&arena, &whole, check->actual, NULL, NULL, NULL),
                         cells, err);
    weld_output_fini(&whole);
    g_array_sort(cells, weld_compare_numbers);
    return ok;
}

static void find_near(struct check *check, uint64_t first, uint64_t last)
{
    struct weld_box low, high;
    weld_grid_box(&check->grid, first, &low);
    weld_grid_box(&check->grid, last, &high);
    /* The cells between two differ from them only from the first axis on which those differ. */
    for (int i = 0, spread = false; i < low.rank; spread |= high.start[i] != low.start[i], i++) {
        low.count[i] = spread ? check->grid.dims[i] : high.start[i] + high.count[i] - low.start[i];
        high.start[i] = spread ? 1 : high.start[i];
        low.start[i] = spread ? 0 : low.start[i];
    }
    g_ptr_array_set_size(check->near, 0);
    WELD_EACH_PIECE(piece, check->output) {
        weld_box_init(&high, low.rank, low.start, low.count);
        if (weld_box_clip(&high, piece->to, piece->count))
            g_ptr_array_add(check->near, piece);
    }
}

bool weld_verify_values(struct weld_job *job, struct weld_sources *sources,
                        const struct weld_output *output, const struct weld_origin *actual,
                        size_t part, size_t parts, struct weld_error *err)
{
    const struct weld_dataset *dataset = actual->stored;
    if (weld_dataset_bytes(dataset) == 0)
        return true;
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    struct check check = {job, sources, output, *output, actual, .near = near};
    hsize_t block[WELD_MAX_RANK];
    check.as_stored.dataset = *dataset;
    weld_run_shape(dataset->rank, dataset->dims, dataset->type->size, BLOCK_BYTES, block);
    weld_grid_init(&check.grid, dataset->rank, dataset->dims,
                   dataset->layout == H5D_CHUNKED ? dataset->chunk : block);
    bool sparse = weld_dataset_bytes(dataset) / DENSE_RATIO >
                  MAX(actual->stored_bytes, weld_output_stored_bytes(output)) + BLOCK_BYTES;
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(uint64_t));
    bool ok = !sparse || list_stored_cells(&check, cells, err);
    const uint64_t *listed = (uint64_t *)cells->data;
    uint64_t count = sparse ? cells->len : check.grid.total, first = count * part / parts,
             end = count * (part + 1) / parts;
    for (uint64_t i = first; ok && i < end; i++) {
        struct weld_box cell;
        uint64_t last = MIN(i + CELLS_AT_ONCE, end) - 1;
        if ((i - first) % CELLS_AT_ONCE == 0)
            find_near(&check, sparse ? listed[i] : i, sparse ? listed[last] : last);
        weld_grid_box(&check.grid, sparse ? listed[i] : i, &cell);
        ok = (sparse && i > 0 && listed[i] == listed[i - 1]) || check_cell(&check, &cell, err);
    }
    weld_total_fini(&check.total);
    return ok;
}
