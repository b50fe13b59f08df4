/* An output dataset and its pieces. */
#include "client/plan/output.h"
#include "client/values/convert.h"

void weld_output_init(struct weld_output *output, const char *path, const struct weld_dataset *like)
{
    *output = (struct weld_output){
        .path = path,
        .dataset = *like,
        .combine = WELD_COMBINE_FIRST,
        .disjoint = true,
        .pieces = g_array_sized_new(false, false, sizeof(struct weld_piece), 1)};
    output->dataset.external = false;
}

void weld_output_fini(struct weld_output *output)
{
    g_clear_pointer(&output->pieces, g_array_unref);
    if (output->mappings)
        g_string_free(g_steal_pointer(&output->mappings), true);
}

struct weld_output *weld_output_start(struct weld_job *job, struct weld_node *node,
                                      const struct weld_dataset *like)
{
    g_clear_pointer(&node->output, weld_output_fini);
    node->output = weld_arena_new(&job->arena, struct weld_output, 1);
    weld_output_init(node->output, node->path, like);
    return node->output;
}

void weld_output_set_length(struct weld_output *output, int axis, hsize_t length, bool unlimited)
{
    struct weld_dataset *dataset = &output->dataset;
    bool roomy = dataset->max[axis] > dataset->dims[axis] && dataset->max[axis] >= length;
    dataset->max[axis] = unlimited ? H5S_UNLIMITED : roomy ? dataset->max[axis] : length;
    dataset->dims[axis] = length;
}

static struct weld_piece *add(struct weld_arena *arena, struct weld_output *output,
                              const struct weld_dataset *source, const hsize_t *from,
                              const hsize_t *count, const hsize_t *to)
{
    int rank = MAX(output->dataset.rank, 0);
    hsize_t *numbers = weld_arena_new(arena, hsize_t, 3 * rank);
    struct weld_piece piece = {.new_axes = rank - MAX(source->rank, 0),
                               .from = numbers,
                               .count = numbers + rank,
                               .to = numbers + 2 * rank,
                               .weight = 1};
    for (int i = 0, own = -piece.new_axes; i < rank; i++, own++) {
        piece.from[i] = own >= 0 && from ? from[own] : 0;
        piece.count[i] = own < 0 ? 1 : count ? count[own] : source->dims[own];
        piece.to[i] = to ? to[i] : 0;
    }
    g_array_append_val(output->pieces, piece);
    return weld_output_piece(output, output->pieces->len - 1);
}

struct weld_piece *weld_output_add(struct weld_arena *arena, struct weld_output *output,
                                   const struct weld_origin *origin, const hsize_t *from,
                                   const hsize_t *count, const hsize_t *to)
{
    struct weld_piece *piece = add(arena, output, origin->dataset, from, count, to);
    piece->origin = origin;
    for (int i = piece->new_axes, own = 0; origin->cut_start && i < output->dataset.rank;
         i++, own++) {
        piece->from[i] = origin->cut_start[own] + piece->from[i] * origin->cut_step[own];
        if (origin->cut_step[own] != 1 && !piece->step) {
            piece->step = weld_arena_new(arena, int64_t, output->dataset.rank);
            weld_fill(piece->step, output->dataset.rank, &(int64_t){1}, sizeof(int64_t));
        }
        if (piece->step)
            piece->step[i] = origin->cut_step[own];
    }
    return piece;
}

struct weld_piece *weld_output_add_memory(struct weld_arena *arena, struct weld_output *output,
                                          const struct weld_dataset *layout, const void *live,
                                          const hsize_t *to)
{
    struct weld_piece *piece = add(arena, output, layout, NULL, NULL, to);
    piece->layout = weld_arena_copy(arena, layout, sizeof *layout);
    piece->memory = live;
    return piece;
}

struct weld_output *weld_output_from_memory(struct weld_job *job, struct weld_node *node,
                                            const struct weld_type *type, int rank,
                                            const hsize_t *dims, const void *live)
{
    struct weld_dataset layout;
    weld_dataset_init(&layout, type, rank, dims);
    node->kind = WELD_NODE_DATASET;
    weld_output_add_memory(&job->arena, weld_output_start(job, node, &layout), &layout, live, NULL);
    return node->output;
}

bool weld_piece_is_whole(const struct weld_piece *piece, int rank)
{
    return !piece->step && weld_dims_equal(rank - piece->new_axes, piece->count + piece->new_axes,
                                           weld_piece_source(piece)->dims);
}

bool weld_piece_is_unchanged(const struct weld_output *output, const struct weld_piece *piece)
{
    return weld_piece_source(piece)->type == output->dataset.type &&
           !weld_conversion_changes(piece->conversion);
}

const char *weld_piece_recode_reason(const struct weld_output *output,
                                     const struct weld_piece *piece)
{
    const struct weld_dataset *source = weld_piece_source(piece), *dataset = &output->dataset;
    if (weld_combine_is_arithmetic(output->combine))
        return "values are combined";
    if (!weld_type_is_plain(dataset->type))
        return "variable-length data and references move as values";
    if (!weld_piece_is_unchanged(output, piece))
        return "values are converted";
    if (!piece->origin)
        return "values are computed";
    if (source->layout != H5D_CHUNKED || dataset->layout != H5D_CHUNKED)
        return "an input is not chunked";
    if (!weld_pipelines_interchange(source->pipeline, dataset->pipeline) ||
        source->chunk_options != dataset->chunk_options)
        return "filters differ";
    if (piece->step)
        return "the slice has a step";
    for (int i = 0; i < dataset->rank; i++)
        if (dataset->chunk[i] != (i < piece->new_axes ? 1 : source->chunk[i - piece->new_axes]))
            return "chunk shapes differ";
    for (int i = 0; i < dataset->rank; i++)
        if (piece->from[i] % dataset->chunk[i] != piece->to[i] % dataset->chunk[i])
            return "chunks do not line up";
    return NULL;
}

bool weld_piece_chunk_for(const struct weld_output *output, const struct weld_piece *piece,
                          const struct weld_box *cell, hsize_t *start)
{
    for (int i = 0, own = -piece->new_axes; i < cell->rank; i++, own++) {
        if (cell->start[i] < piece->to[i] ||
            cell->start[i] + cell->count[i] > piece->to[i] + piece->count[i])
            return false;
        if (own < 0)
            continue;
        start[own] = cell->start[i] - piece->to[i] + piece->from[i];
        /* What lies past the output's edge would become data if the dataset grew. */
        if (cell->count[i] < output->dataset.chunk[i] &&
            start[own] + cell->count[i] != weld_piece_source(piece)->dims[own])
            return false;
    }
    return true;
}

void weld_piece_source_box(const struct weld_piece *piece, const struct weld_box *box,
                           struct weld_box *source, hsize_t *step)
{
    source->rank = box->rank - piece->new_axes;
    for (int i = piece->new_axes, own = 0; i < box->rank; i++, own++) {
        int64_t stride = weld_piece_step(piece, i);
        hsize_t lowest = box->start[i] - piece->to[i] + (stride < 0 ? box->count[i] - 1 : 0);
        source->start[own] = piece->from[i] + lowest * stride;
        source->count[own] = box->count[i];
        step[own] = ABS(stride);
    }
}

/* How many of the piece's elements on an axis come before it reaches or passes BORDER. */
static hsize_t steps_before(const struct weld_piece *piece, int axis, hsize_t border)
{
    int64_t step = weld_piece_step(piece, axis);
    hsize_t from = piece->from[axis];
    if (step > 0)
        return from >= border ? 0 : (border - from - 1) / step + 1;
    return from < border ? 0 : (from - border) / -step + 1;
}

bool weld_piece_clip_to_source(const struct weld_piece *piece, struct weld_box *box,
                               const hsize_t *source_start, const hsize_t *source_count)
{
    hsize_t start[WELD_MAX_RANK], count[WELD_MAX_RANK];
    for (int i = 0, own = -piece->new_axes; i < box->rank; i++, own++) {
        hsize_t a = own < 0 ? 0 : steps_before(piece, i, source_start[own]);
        hsize_t b = own < 0 ? 1 : steps_before(piece, i, source_start[own] + source_count[own]);
        start[i] = piece->to[i] + MIN(a, b);
        count[i] = MAX(a, b) - MIN(a, b);
    }
    return weld_box_clip(box, start, count);
}

char *weld_piece_name(const struct weld_output *output, const struct weld_piece *piece)
{
    return piece->origin ? g_strconcat(piece->origin->file->path, ": ", piece->origin->path, NULL)
                         : g_strdup(output->path);
}

uint64_t weld_piece_stored_bytes(const struct weld_piece *piece, int rank)
{
    const struct weld_dataset *source = weld_piece_source(piece);
    double share = (double)weld_element_count(rank, piece->count) /
                   (double)MAX(1, weld_element_count(source->rank, source->dims));
    bool held = piece->origin && source->layout != H5D_VIRTUAL;
    return (uint64_t)MIN(
        share * (double)(held ? piece->origin->stored_bytes : weld_dataset_bytes(source)), 0x1p60);
}

uint64_t weld_output_stored_bytes(const struct weld_output *output)
{
    uint64_t bytes = 0;
    WELD_EACH_PIECE(piece, output)
        if (!output->extends || piece != weld_output_piece(output, 0))
            bytes += weld_piece_stored_bytes(piece, output->dataset.rank);
    return bytes;
}
