/* Sends an output's cells. First each piece in turn has its chunks copied, or notes the cells that
 * it touches; then those cells are composed. Cells that nothing touches stay unallocated. */
#include "client/assemble/compose.h"

enum { BLOCK_BYTES = 2 << 20, VALUES_BLOCK_BYTES = 128 << 10, PART_BYTES = 2 << 20 };

struct touch {
    uint64_t cell;
    guint piece, first_piece;
};

struct run {
    struct weld_assembler *assembler;
    const struct weld_output *output;
    struct weld_sink *sink;
    struct weld_message target;
    struct weld_grid grid;
    struct weld_box part;
    GArray *touches;
    struct weld_codec *codec;
};

struct weld_assembler *weld_assembler_open(struct weld_team *team, struct weld_files *files,
                                           double tolerance)
{
    struct weld_assembler *assembler = g_new(struct weld_assembler, 1);
    *assembler = (struct weld_assembler){.team = team,
                                         .tolerance = tolerance,
                                         .cell = g_string_new(NULL),
                                         .raw = g_string_new(NULL),
                                         .converted = g_string_new(NULL),
                                         .term = g_string_new(NULL),
                                         .mask = g_string_new(NULL),
                                         .term_mask = g_string_new(NULL),
                                         .weights = g_string_new(NULL)};
    weld_sources_init(&assembler->sources, files, &team->counters, team->buffer_bytes / 2);
    return assembler;
}

void weld_assembler_close(struct weld_assembler *assembler)
{
    GString *buffers[] = {assembler->cell,   assembler->raw,  assembler->converted,
                          assembler->term,   assembler->mask, assembler->term_mask,
                          assembler->weights};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_string_free(buffers[i], true);
    weld_sources_fini(&assembler->sources);
    weld_total_fini(&assembler->total);
    g_free(assembler);
}

void weld_assembler_lend(struct weld_assembler *assembler, const struct weld_origin *origin,
                         hid_t dataset)
{
    weld_sources_clear(&assembler->sources);
    assembler->current = NULL;
    assembler->sources.lent = origin;
    assembler->sources.lent_dataset = dataset;
}

void weld_output_grid(const struct weld_output *output, uint64_t buffer_bytes,
                      struct weld_grid *grid)
{
    const struct weld_dataset *dataset = &output->dataset;
    hsize_t block[WELD_MAX_RANK];
    uint64_t bytes = weld_type_is_plain(dataset->type)
                         ? CLAMP(buffer_bytes / 8, 64 * WELD_KIB, BLOCK_BYTES)
                         : VALUES_BLOCK_BYTES;
    weld_run_shape(dataset->rank, dataset->dims, dataset->type->size, bytes, block);
    weld_grid_init(grid, dataset->rank, dataset->dims,
                   dataset->layout == H5D_CHUNKED ? dataset->chunk : block);
}

/* Contiguous storage is allocated whole, so all of it is written or none. */
static bool has_content(const struct weld_output *output)
{
    WELD_EACH_PIECE(piece, output)
        if (!piece->origin || piece->origin->stored_bytes > 0 ||
            piece->origin->stored->layout == H5D_VIRTUAL || piece->origin->stored->external ||
            !weld_piece_fill_is_neutral(output, piece))
            return true;
    return false;
}

size_t weld_assemble_parts(const struct weld_output *output, size_t most)
{
    const struct weld_dataset *dataset = &output->dataset;
    if (!weld_type_is_plain(dataset->type) || dataset->rank <= 0 ||
        (dataset->layout != H5D_CHUNKED && dataset->layout != H5D_CONTIGUOUS))
        return 1;
    /* Recoding costs several times what copying does. */
    uint64_t work = weld_product(weld_output_stored_bytes(output), output->recode_reason ? 4 : 1);
    return CLAMP(work / PART_BYTES, 1, most);
}

static void choose_part(struct run *run, size_t part, size_t parts)
{
    const struct weld_grid *grid = &run->grid;
    const struct weld_output *output = run->output;
    weld_box_init(&run->part, grid->rank, NULL, grid->dims);
    if (parts <= 1)
        return;
    /* Parts divide what the pieces span, which in a huge sum or an append is little of the whole.
     */
    hsize_t low[WELD_MAX_RANK] = {0}, high[WELD_MAX_RANK] = {0};
    int axis = 0;
    for (int i = 0; i < grid->rank; i++) {
        low[i] = output->dataset.layout == H5D_CHUNKED ? grid->cells[i] : 0;
        high[i] = output->dataset.layout == H5D_CHUNKED ? 0 : grid->cells[i];
        for (guint k = output->extends; k < output->pieces->len; k++) {
            const struct weld_piece *piece = weld_output_piece(output, k);
            low[i] = MIN(low[i], piece->to[i] / grid->cell[i]);
            high[i] =
                MAX(high[i], (piece->to[i] + piece->count[i] + grid->cell[i] - 1) / grid->cell[i]);
        }
        high[i] = MAX(high[i], low[i]);
        if (high[axis] - low[axis] < parts && high[i] - low[i] > high[axis] - low[axis])
            axis = i;
    }
    hsize_t cells = high[axis] - low[axis], ends[2];
    for (size_t i = 0; i < 2; i++)
        ends[i] = MIN(grid->dims[axis], (low[axis] + cells / parts * (part + i) +
                                         cells % parts * (part + i) / parts) *
                                            grid->cell[axis]);
    run->part.start[axis] = ends[0];
    run->part.count[axis] = ends[1] - ends[0];
}

static bool send_cell(struct run *run, enum weld_kind kind, const struct weld_box *cell,
                      uint64_t number, struct weld_bytes payload, struct weld_error *err)
{
    struct weld_team *team = run->assembler->team;
    struct weld_message message = {kind,
                                   run->target.flags,
                                   run->target.id,
                                   .number = number,
                                   .rank = cell->rank,
                                   .start = cell->start,
                                   .count = cell->count,
                                   .payload = payload};
    weld_count_buffer(&team->counters, (int64_t)payload.size);
    weld_count_buffer(&team->counters, -(int64_t)payload.size);
    weld_team_tick(team);
    return weld_send(run->sink, &message, err);
}

/* Sets *COPIED if CELL is one stored chunk of PIECE, whose chunks are known to line up. */
static bool try_copy(struct run *run, const struct weld_piece *piece, const struct weld_box *cell,
                     bool *copied, struct weld_error *err)
{
    struct weld_sources *sources = &run->assembler->sources;
    hsize_t start[WELD_MAX_RANK];
    uint32_t mask;
    if (!(*copied = weld_piece_chunk_for(run->output, piece, cell, start)))
        return true;
    struct weld_source *source = weld_sources_get(sources, piece->origin, err);
    if (source && !(*copied = weld_chunks_has(&source->chunks,
                                              weld_grid_number(&source->chunks.grid, start))))
        return true;
    if (!source || !weld_sources_read_chunk(sources, source, start, sources->stored, &mask, err))
        return weld_fail_in_piece(run->output, piece, err);
    const struct weld_dataset *dataset = &run->output->dataset;
    if (!weld_stored_size_fits(dataset->pipeline->count, mask, sources->stored->len,
                               weld_chunk_bytes(dataset))) {
        weld_error_set(err, WELD_CAUSE_GIVEN, "a chunk is damaged: it has the wrong size");
        return weld_fail_in_piece(run->output, piece, err);
    }
    sources->counters->chunks_copied++;
    return send_cell(run, WELD_CHUNK, cell, mask, weld_bytes_of(sources->stored), err);
}

static bool touch_box(struct run *run, guint index, const struct weld_box *box, bool copies,
                      struct weld_error *err)
{
    struct weld_cells each;
    struct weld_box cell;
    for (weld_cells_begin(&each, &run->grid, box); each.more; weld_cells_next(&each)) {
        struct touch touch = {weld_grid_number(&run->grid, each.at), index, 0};
        bool copied = false;
        weld_grid_box(&run->grid, touch.cell, &cell);
        if (copies && !try_copy(run, weld_output_piece(run->output, index), &cell, &copied, err))
            return false;
        if (!copied)
            g_array_append_val(run->touches, touch);
    }
    return true;
}

static bool visit_piece(struct run *run, guint index, struct weld_error *err)
{
    const struct weld_output *output = run->output;
    const struct weld_piece *piece = weld_output_piece(output, index);
    const struct weld_dataset *stored = weld_piece_source(piece);
    struct weld_box box = run->part, chunk, part;
    if (!weld_box_clip(&box, piece->to, piece->count))
        return true;
    bool chunked = piece->origin && stored->layout == H5D_CHUNKED,
         empty = piece->origin && piece->origin->stored_bytes == 0 &&
                 stored->layout != H5D_VIRTUAL && !stored->external;
    bool copies = chunked && output->disjoint && !weld_piece_recode_reason(output, piece);
    if (!(chunked || empty) || !weld_piece_fill_is_neutral(output, piece))
        return touch_box(run, index, &box, copies, err);
    if (empty)
        return true;
    /* Opening it twice would cost more than the few cells that a list of its chunks could spare. */
    struct weld_sources *sources = &run->assembler->sources;
    if (!copies && output->pieces->len > sources->files->most_open &&
        weld_piece_stored_bytes(piece, box.rank) * 16 > weld_dataset_bytes(stored))
        return touch_box(run, index, &box, false, err);
    struct weld_source *source = weld_sources_get(sources, piece->origin, err);
    if (!source)
        return weld_fail_in_piece(output, piece, err);
    if (!source->chunks.stored)
        return touch_box(run, index, &box, copies, err);
    for (guint i = 0; i < source->chunks.stored->len; i++) {
        weld_grid_box(&source->chunks.grid, g_array_index(source->chunks.stored, uint64_t, i),
                      &chunk);
        weld_box_init(&part, box.rank, box.start, box.count);
        if (weld_piece_clip_to_source(piece, &part, chunk.start, chunk.count) &&
            !touch_box(run, index, &part, copies, err))
            return false;
    }
    return true;
}

static bool send_composed(struct run *run, struct weld_cell *cell, struct weld_error *err)
{
    const struct weld_dataset *dataset = &run->output->dataset;
    struct weld_counters *counters = &run->assembler->team->counters;
    bool plain = weld_type_is_plain(dataset->type), chunked = dataset->layout == H5D_CHUNKED;
    cell->dims = plain && chunked ? dataset->chunk : cell->box.count;
    g_auto(weld_arena) arena = {0};
    void *array = weld_compose(run->assembler, run->output, cell, &arena, err);
    if (!array)
        return false;
    size_t count = weld_element_count(dataset->rank, cell->dims);
    counters->chunks_recoded += chunked;
    if (!plain)
        return send_cell(run, WELD_VALUES, &cell->box, 0,
                         weld_values_kept(&arena, dataset->type, array, count), err);
    struct weld_bytes stored = {array, count * dataset->type->size};
    uint64_t offset = 0;
    for (int i = 0; i < dataset->rank; i++)
        offset = offset * dataset->dims[i] + cell->box.start[i];
    if (!chunked)
        return send_cell(run, WELD_BLOCK, &cell->box, offset * dataset->type->size, stored, err);
    uint32_t mask;
    uint64_t started_ns = weld_now_ns();
    if ((!run->codec && !(run->codec = weld_codec_open(dataset, err))) ||
        !weld_codec_encode(run->codec, array, &stored, &mask, err))
        return weld_fail_in(err, "%s", run->output->path);
    counters->codec_ns += weld_now_ns() - started_ns;
    return send_cell(run, WELD_CHUNK, &cell->box, mask, stored, err);
}

static gint by_cell(gconstpointer a, gconstpointer b)
{
    const struct touch *left = a, *right = b;
    if (left->first_piece != right->first_piece)
        return left->first_piece < right->first_piece ? -1 : 1;
    return left->cell != right->cell ? weld_compare_numbers(&left->cell, &right->cell)
                                     : (left->piece > right->piece) - (left->piece < right->piece);
}

static bool send_touched(struct run *run, struct weld_error *err)
{
    const struct weld_output *output = run->output;
    struct touch *touches = (struct touch *)run->touches->data;
    guint count = run->touches->len;
    g_array_sort(run->touches, by_cell);
    /* With more inputs than can be open, finish with one before going on to the next. */
    const struct weld_files *files = run->assembler->sources.files;
    if (files && output->pieces->len > files->most_open) {
        for (guint i = 0; i < count; i++)
            touches[i].first_piece = i > 0 && touches[i].cell == touches[i - 1].cell
                                         ? touches[i - 1].first_piece
                                         : touches[i].piece;
        g_array_sort(run->touches, by_cell);
    }
    g_autofree guint *pieces = g_new(guint, output->pieces->len + 1);
    struct weld_cell cell = {.wanted = &run->part, .pieces = pieces};
    for (guint i = 0; i < count;) {
        uint64_t number = touches[i].cell;
        pieces[0] = 0;
        for (cell.piece_count = output->extends; i < count && touches[i].cell == number; i++)
            if (touches[i].piece != G_MAXUINT &&
                (cell.piece_count == 0 || pieces[cell.piece_count - 1] != touches[i].piece))
                pieces[cell.piece_count++] = touches[i].piece;
        weld_grid_box(&run->grid, number, &cell.box);
        /* Where pieces meet, the winner's chunk may still be all of the cell. */
        const struct weld_piece *winner =
            output->disjoint || cell.piece_count == 0
                ? NULL
                : weld_output_piece(
                      output,
                      pieces[output->combine == WELD_COMBINE_LAST ? cell.piece_count - 1 : 0]);
        bool copied = false;
        if (winner && !weld_piece_recode_reason(output, winner) &&
            !try_copy(run, winner, &cell.box, &copied, err))
            return false;
        if (!copied && !send_composed(run, &cell, err))
            return false;
    }
    return true;
}

bool weld_assemble(struct weld_assembler *assembler, const struct weld_output *output, size_t part,
                   size_t parts, struct weld_sink *sink, struct weld_message target,
                   struct weld_error *err)
{
    const struct weld_dataset *dataset = &output->dataset;
    if (dataset->layout == H5D_VIRTUAL || weld_dataset_bytes(dataset) == 0 || !has_content(output))
        return true;
    if (assembler->current != output && !assembler->sources.lent)
        weld_sources_clear(&assembler->sources);
    assembler->current = output;
    g_autoptr(GArray) touches = g_array_new(false, false, sizeof(struct touch));
    struct run run = {assembler, output, sink, target, .touches = touches};
    /* All readers must cut a shared dataset alike, whatever their shares of the buffer. */
    weld_output_grid(output, parts > 1 ? 8 * WELD_MIB : assembler->team->buffer_bytes, &run.grid);
    if (run.grid.total == UINT64_MAX)
        return weld_fail(err, "%s: it has room for over 2^64 chunks, which is the limit",
                         output->path);
    choose_part(&run, part, parts);
    bool ok = dataset->layout == H5D_CHUNKED ||
              (output->extends && weld_output_piece(output, 0)->origin->stored_bytes > 0) ||
              touch_box(&run, G_MAXUINT, &run.part, false, err);
    for (guint i = output->extends; ok && i < output->pieces->len; i++)
        ok = visit_piece(&run, i, err);
    ok = ok && send_touched(&run, err);
    weld_sources_drop_chunks(&assembler->sources);
    weld_codec_close(run.codec);
    return ok;
}
