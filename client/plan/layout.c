/* Chooses an output's chunks and filters, so that as many bytes as can be are copied. */
#include "client/plan/steps.h"
#include "proto/codec/codec.h"
#include "proto/codec/plugins.h"
#include <string.h>

enum {
    SMALL_CHUNK_BYTES = 64 << 10,
    GROWN_CHUNK_BYTES = 1 << 20,
    LEAST_UNLIMITED_CHUNK_BYTES = 4 << 10,
    MOST_CANDIDATES = 8,
    SPARSE_RATIO = 200,
};

/* Below this share of copied bytes, larger chunks gain more than the copies do. */
#define WORTH_COPYING 0.3

struct yield {
    double copied, all;
    const char *reason; /* of the first piece that is not all copied */
};

static double copied_share(const struct weld_output *output, const struct weld_piece *piece)
{
    const struct weld_dataset *dataset = &output->dataset;
    double share = 1;
    for (int i = piece->new_axes; i < dataset->rank; i++) {
        hsize_t chunk = dataset->chunk[i], end = piece->to[i] + piece->count[i];
        bool at_edges =
            end == dataset->dims[i] &&
            piece->from[i] + piece->count[i] == weld_piece_source(piece)->dims[i - piece->new_axes];
        hsize_t low = (piece->to[i] + chunk - 1) / chunk * chunk,
                high = at_edges ? end : end / chunk * chunk;
        share *= high > low ? (double)(high - low) / (double)piece->count[i] : 0;
    }
    return share;
}

static struct yield yield_of(const struct weld_output *output)
{
    struct yield yield = {0};
    for (guint i = output->extends; i < output->pieces->len; i++) {
        const struct weld_piece *piece = weld_output_piece(output, i);
        double bytes = (double)weld_piece_stored_bytes(piece, output->dataset.rank);
        if (bytes == 0)
            continue;
        const char *reason = weld_piece_recode_reason(output, piece);
        double share = reason ? 0 : copied_share(output, piece);
        yield.copied += share * bytes;
        yield.all += bytes;
        if (!yield.reason && share < 1)
            yield.reason = reason ? reason : "chunks do not line up";
    }
    return yield;
}

static void fit_chunk(struct weld_dataset *dataset)
{
    for (int i = 0; i < dataset->rank; i++)
        if (dataset->dims[i] > 0 && dataset->max[i] != H5S_UNLIMITED)
            dataset->chunk[i] = MIN(dataset->chunk[i], dataset->max[i]);
}

static void take_layout(struct weld_dataset *dataset, const struct weld_piece *piece)
{
    const struct weld_dataset *source = weld_piece_source(piece);
    dataset->layout = H5D_CHUNKED;
    dataset->pipeline = source->pipeline;
    for (int i = 0; i < dataset->rank; i++)
        dataset->chunk[i] = i < piece->new_axes ? 1 : source->chunk[i - piece->new_axes];
    fit_chunk(dataset);
}

/* Gives the output the layout of the best chunked piece, which it returns; NULL if there is none.
 */
static const struct weld_piece *adopt_best(struct weld_output *output)
{
    const struct weld_piece *best = NULL, *tried[MOST_CANDIDATES];
    double best_copied = -1;
    size_t count = 0;
    WELD_EACH_PIECE(piece, output) {
        const struct weld_dataset *source = weld_piece_source(piece);
        bool is_new = source->layout == H5D_CHUNKED && count < MOST_CANDIDATES;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !weld_datasets_stored_alike(source, weld_piece_source(tried[i]));
        if (is_new)
            tried[count++] = piece;
    }
    for (size_t i = 0; i < count; i++) {
        take_layout(&output->dataset, tried[i]);
        double copied = count > 1 ? yield_of(output).copied : 0;
        /* Unfiltered inputs weigh more in bytes, but must not cost the others their compression. */
        copied += output->dataset.pipeline->count > 0 ? 0x1p62 : 0;
        if (copied > best_copied)
            best = tried[i], best_copied = copied;
    }
    if (best)
        take_layout(&output->dataset, best);
    return best;
}

static void invent_chunk(struct weld_output *output)
{
    struct weld_dataset *dataset = &output->dataset;
    hsize_t extent[WELD_MAX_RANK];
    memcpy(extent, dataset->dims, sizeof extent);
    /* Among gaps, a chunk much larger than a piece would be mostly fill. */
    for (int i = 0; output->has_holes && output->pieces->len > 0 && i < dataset->rank; i++)
        extent[i] =
            MIN(extent[i], MAX(16, weld_output_piece(output, output->pieces->len - 1)->count[i]));
    dataset->layout = H5D_CHUNKED;
    weld_run_shape(dataset->rank, extent, dataset->type->size, GROWN_CHUNK_BYTES, dataset->chunk);
    for (int i = 0; i < dataset->rank; i++)
        while (dataset->max[i] == H5S_UNLIMITED &&
               weld_chunk_bytes(dataset) < LEAST_UNLIMITED_CHUNK_BYTES)
            dataset->chunk[i] *= 2;
}

/* By whole multiples, so that input chunks straddle as few borders as before. */
static void grow_chunk(struct weld_dataset *dataset)
{
    for (int i = dataset->rank - 1; i >= 0; i--) {
        hsize_t factor = MAX(1, GROWN_CHUNK_BYTES / weld_chunk_bytes(dataset));
        dataset->chunk[i] =
            MAX(dataset->chunk[i], MIN(dataset->chunk[i] * factor, dataset->dims[i]));
    }
}

/* Filters' parameters depend on the type and the size of a chunk. */
static bool adapt_filters(struct weld_dataset *dataset, const struct weld_dataset *source,
                          struct weld_error *err)
{
    struct weld_filter filters[WELD_MAX_FILTERS];
    unsigned width = dataset->type->size;
    bool changed = source && (source->type != dataset->type ||
                              weld_chunk_bytes(source) != weld_chunk_bytes(dataset)),
         adapts = false, patched = false;
    for (int i = 0; i < dataset->pipeline->count; i++) {
        filters[i] = dataset->pipeline->filters[i];
        if (filters[i].id == H5Z_FILTER_SHUFFLE &&
            (filters[i].value_count != 1 || filters[i].values[0] != width)) {
            filters[i].value_count = 1;
            filters[i].values = &width;
            patched = true;
        }
        adapts |= filters[i].id >= H5Z_FILTER_RESERVED
                      ? changed && filters[i].id != WELD_FILTER_ZSTD
                      : filters[i].id > H5Z_FILTER_FLETCHER32;
    }
    if (patched)
        dataset->pipeline = weld_pipeline_make(filters, dataset->pipeline->count);
    return !adapts ||
           (weld_codec_can_run(dataset->pipeline, err) && weld_plugins_adapt(dataset, err));
}

static bool is_one_whole_piece(const struct weld_output *output)
{
    const struct weld_piece *piece = output->pieces->len == 1 ? weld_output_piece(output, 0) : NULL;
    return piece && piece->new_axes == 0 && weld_piece_is_whole(piece, output->dataset.rank) &&
           weld_piece_is_unchanged(output, piece) &&
           weld_dims_equal(output->dataset.rank, piece->count, output->dataset.dims);
}

static bool choose(const struct weld_options *options, struct weld_output *output,
                   struct weld_error *err)
{
    struct weld_dataset *dataset = &output->dataset;
    bool shaped = dataset->rank > 0,
         given_chunks = shaped && options->chunks.count == dataset->rank;
    bool given_filters = shaped && options->compress, identical = is_one_whole_piece(output);
    if (dataset->layout == H5D_VIRTUAL || (dataset->layout == H5D_COMPACT && !identical))
        dataset->layout = H5D_CONTIGUOUS;
    dataset->chunk_options =
        identical && !given_chunks && !given_filters && !weld_combine_is_arithmetic(output->combine)
            ? dataset->chunk_options
            : 0;
    const struct weld_piece *model = adopt_best(output);
    if (given_filters &&
        !(dataset->pipeline = weld_codec_parse(
              options->compress, weld_type_is_plain(dataset->type) ? dataset->type->size : 1, err)))
        return false;
    double logical = (double)weld_dataset_bytes(dataset),
           stored = (double)weld_output_stored_bytes(output);
    if (!model && shaped &&
        (dataset->layout == H5D_CHUNKED || given_chunks || dataset->pipeline->count > 0 ||
         !weld_dims_equal(dataset->rank, dataset->dims, dataset->max) ||
         (output->has_holes && logical > 2 * stored + GROWN_CHUNK_BYTES)))
        invent_chunk(output);
    if (dataset->layout != H5D_CHUNKED)
        return true;
    if (given_chunks)
        memcpy(dataset->chunk, options->chunks.values, sizeof dataset->chunk);
    fit_chunk(dataset);
    struct yield yield = yield_of(output);
    bool moves_as_it_is =
        identical && !given_filters && !weld_combine_is_arithmetic(output->combine);
    if (model && !given_chunks && !moves_as_it_is && yield.copied < WORTH_COPYING * yield.all &&
        weld_chunk_bytes(dataset) < SMALL_CHUNK_BYTES && weld_codec_is_native(dataset->pipeline) &&
        logical < SPARSE_RATIO * stored && !output->has_holes) {
        grow_chunk(dataset);
        output->recode_reason = yield.reason;
    }
    if (weld_chunk_bytes(dataset) > WELD_MAX_CHUNK_BYTES)
        return weld_fail(
            err, "a chunk would be over the limit of 4 GiB; choose smaller ones with --chunks");
    return !weld_type_is_plain(dataset->type) ||
           adapt_filters(dataset, model ? weld_piece_source(model) : NULL, err);
}

static bool can_recode(const struct weld_output *output, struct weld_error *err)
{
    WELD_EACH_PIECE(piece, output)
        if (piece->origin && piece->origin->stored_bytes > 0 &&
            !weld_codec_can_run(piece->origin->stored->pipeline, err) &&
            (weld_piece_recode_reason(output, piece) || copied_share(output, piece) < 1)) {
            g_autofree char *name = weld_piece_name(output, piece);
            return weld_fail_in(err, "%s: %s", name, output->recode_reason);
        }
    return weld_codec_can_run(output->dataset.pipeline, err) ||
           weld_fail_in(err, "%s: %s", output->path, output->recode_reason);
}

bool weld_output_choose_layout(const struct weld_options *options, struct weld_output *output,
                               struct weld_error *err)
{
    if (!output->extends && !choose(options, output, err)) {
        g_autofree char *name = output->pieces->len
                                    ? weld_piece_name(output, weld_output_piece(output, 0))
                                    : g_strdup(output->path);
        return weld_fail_in(err, "%s", name);
    }
    if (output->dataset.layout == H5D_CHUNKED && !output->recode_reason)
        output->recode_reason = yield_of(output).reason;
    /* HDF5 passes over an optional filter that it cannot run on variable-length data. */
    return !output->recode_reason || !weld_type_is_plain(output->dataset.type) ||
           can_recode(output, err);
}
