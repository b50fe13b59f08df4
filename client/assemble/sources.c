/* The input datasets that a reader has open. */
#include "client/assemble/sources.h"
#include "client/input/driver.h"
#include "client/input/read.h"
#include "proto/base/activity.h"
#include "proto/codec/plugins.h"

struct decoded {
    const struct weld_piece *piece; /* these two are the key */
    uint64_t number;
    GList link;
    uint64_t unread, size;
    char *bytes;
};

static guint hash_decoded(gconstpointer key)
{
    const struct decoded *chunk = key;
    return g_direct_hash(chunk->piece) * 31 + g_int64_hash(&chunk->number);
}

static gboolean same_decoded(gconstpointer a, gconstpointer b)
{
    const struct decoded *left = a, *right = b;
    return left->piece == right->piece && left->number == right->number;
}

void weld_sources_init(struct weld_sources *sources, struct weld_files *files,
                       struct weld_counters *counters, uint64_t memory_bytes)
{
    *sources = (struct weld_sources){.files = files,
                                     .counters = counters,
                                     .open = g_hash_table_new(NULL, NULL),
                                     .decoded = g_hash_table_new(hash_decoded, same_decoded),
                                     .most_decoded_bytes = memory_bytes,
                                     .stored = g_string_new(NULL),
                                     .staging = g_string_new(NULL)};
}

static void drop_chunk(struct weld_sources *sources, struct decoded *chunk)
{
    g_hash_table_remove(sources->decoded, chunk);
    g_queue_unlink(&sources->decoded_order, &chunk->link);
    sources->decoded_bytes -= chunk->size;
    weld_count_buffer(sources->counters, -(int64_t)chunk->size);
    g_free(chunk->bytes);
    g_free(chunk);
}

static void close_source(struct weld_sources *sources, struct weld_source *source)
{
    g_hash_table_remove(sources->open, source->origin);
    g_queue_unlink(&sources->recent, &source->link);
    if (source->origin != sources->lent)
        weld_hid_release(&source->dataset);
    weld_chunks_fini(&source->chunks);
    weld_codec_close(source->codec);
    weld_arena_clear(&source->arena);
    g_free(source);
}

void weld_sources_drop_chunks(struct weld_sources *sources)
{
    while (sources->decoded_order.head)
        drop_chunk(sources, sources->decoded_order.head->data);
}

void weld_sources_clear(struct weld_sources *sources)
{
    weld_sources_drop_chunks(sources);
    while (sources->recent.head)
        close_source(sources, sources->recent.head->data);
    sources->lent = NULL;
}

void weld_sources_fini(struct weld_sources *sources)
{
    weld_sources_clear(sources);
    g_hash_table_unref(sources->open);
    g_hash_table_unref(sources->decoded);
    g_string_free(sources->stored, true);
    g_string_free(sources->staging, true);
}

void *weld_fill_value(const struct weld_dataset *dataset, struct weld_arena *arena)
{
    struct weld_error err;
    return dataset->fill_state == H5D_FILL_VALUE_USER_DEFINED
               ? weld_values_decode(dataset->type, dataset->fill, 1, arena, &err)
               : NULL;
}

static bool open_source(struct weld_sources *sources, struct weld_source *source,
                        struct weld_error *err)
{
    const struct weld_origin *origin = source->origin;
    const struct weld_dataset *stored = origin->stored;
    if (stored->layout == H5D_CHUNKED && origin->data_offset && !sources->plainly) {
        const struct weld_raw *file = weld_files_raw(sources->files, origin->file, err);
        return file && weld_chunks_list_bare(&source->chunks, origin->file, file,
                                             origin->data_offset, stored, err);
    }
    source->dataset =
        origin == sources->lent
            ? sources->lent_dataset
            : weld_files_dataset(sources->files, origin->file, origin->path, stored->external, err);
    return source->dataset >= 0 && (stored->layout != H5D_CHUNKED ||
                                    weld_chunks_list(&source->chunks, origin->file, origin->path,
                                                     source->dataset, stored, err));
}

bool weld_sources_read_chunk(struct weld_sources *sources, const struct weld_source *source,
                             const hsize_t *start, GString *bytes, uint32_t *filter_mask,
                             struct weld_error *err)
{
    if (source->dataset)
        return weld_input_read_chunk(source->dataset, start, bytes, filter_mask, err);
    const struct weld_raw *file = weld_files_raw(sources->files, source->origin->file, err);
    return file && weld_chunk_read_bare(&source->chunks, file, start, bytes, filter_mask, err);
}

struct weld_source *weld_sources_get(struct weld_sources *sources, const struct weld_origin *origin,
                                     struct weld_error *err)
{
    struct weld_source *source = g_hash_table_lookup(sources->open, origin);
    weld_activity_on(origin->file->path);
    if (source) {
        g_queue_unlink(&sources->recent, &source->link);
        g_queue_push_head_link(&sources->recent, &source->link);
        return source;
    }
    if (sources->recent.length >= sources->files->most_open)
        close_source(sources, sources->recent.tail->data);
    const struct weld_dataset *stored = origin->stored;
    source = g_new0(struct weld_source, 1);
    source->link.data = source;
    source->origin = origin;
    source->fill = weld_fill_value(stored, &source->arena);
    g_hash_table_insert(sources->open, (void *)origin, source);
    g_queue_push_head_link(&sources->recent, &source->link);
    if (open_source(sources, source, err))
        return source;
    close_source(sources, source);
    return NULL;
}

static bool is_dense(const struct weld_view *view, const struct weld_box *box, size_t element_bytes)
{
    int64_t bytes = (int64_t)element_bytes;
    for (int i = box->rank - 1; i >= 0; bytes *= (int64_t)box->count[i--])
        if (box->count[i] > 1 && view->strides[i] != bytes)
            return false;
    return true;
}

/* Copies BOX of the piece out of ARRAY, which holds the source's elements START + I * STEP for I
 * below DIMS. STEP is the piece's, made positive, or NULL for 1. */
static void copy_out(const struct weld_piece *piece, const struct weld_box *box, const void *array,
                     const hsize_t *start, const hsize_t *step, const hsize_t *dims,
                     const struct weld_view *to)
{
    size_t size = weld_piece_source(piece)->type->size;
    struct weld_view source, from = {0};
    weld_view_init(&source, array, box->rank - piece->new_axes, dims, size);
    from.first = source.first;
    for (int i = piece->new_axes, own = 0; i < box->rank; i++, own++) {
        int64_t stride = weld_piece_step(piece, i), unit = step ? (int64_t)step[own] : 1;
        hsize_t element = piece->from[i] + (box->start[i] - piece->to[i]) * stride;
        from.first += (int64_t)(element - (start ? start[own] : 0)) / unit * source.strides[own];
        from.strides[i] = stride / unit * source.strides[own];
    }
    weld_view_copy(to, &from, box->rank, box->count, size);
}

static bool read_by_hdf5(struct weld_sources *sources, const struct weld_origin *origin,
                         const struct weld_box *box, const hsize_t *step, void *out,
                         struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_dataset *stored = origin->stored;
    struct weld_source *source = weld_sources_get(sources, origin, err);
    if (!source)
        return false;
    weld_fill(out, weld_box_elements(box), weld_fill_value(stored, arena), stored->type->size);
    if (origin->stored_bytes == 0 && stored->layout != H5D_VIRTUAL && !stored->external)
        return true;
    if (!weld_plugins_register(stored->pipeline, err))
        return false;
    if (weld_read_box(sources->files, origin->file, source->dataset, stored->type, box->rank,
                      box->start, step, box->count, out, arena, err))
        return true;
    /* That is the likelier cause. */
    weld_codec_can_run(stored->pipeline, err);
    return false;
}

static bool read_unchunked(struct weld_sources *sources, const struct weld_piece *piece,
                           const struct weld_box *box, const struct weld_view *view,
                           struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_origin *origin = piece->origin;
    size_t size = origin->stored->type->size, bytes = weld_box_elements(box) * size;
    struct weld_box part;
    struct weld_view stored;
    hsize_t step[WELD_MAX_RANK];
    weld_piece_source_box(piece, box, &part, step);
    weld_view_init(&stored, NULL, part.rank, origin->stored->dims, size);
    bool direct = !piece->step && is_dense(view, box, size);
    char *out = direct ? view->first : weld_scratch(sources->staging, bytes);
    if (origin->data_offset && !piece->step && is_dense(&stored, &part, size)) {
        uint64_t offset = origin->data_offset;
        for (int i = 0; i < part.rank; i++)
            offset += part.start[i] * stored.strides[i];
        const struct weld_raw *file = weld_files_raw(sources->files, origin->file, err);
        if (!file || !weld_raw_read(file, offset, bytes, out, err))
            return false;
    } else if (!read_by_hdf5(sources, origin, &part, step, out, arena, err)) {
        return false;
    }
    if (!direct)
        copy_out(piece, box, out, part.start, step, part.count, view);
    return true;
}

static bool decode(struct weld_sources *sources, struct weld_source *source,
                   const struct weld_box *chunk, void *out, struct weld_error *err)
{
    const struct weld_dataset *stored = source->origin->stored;
    uint32_t mask;
    if (!weld_sources_read_chunk(sources, source, chunk->start, sources->stored, &mask, err) ||
        (!source->codec && !(source->codec = weld_codec_open(stored, err))))
        return false;
    /* Such edge chunks are unfiltered, although their mask does not say so. */
    if (stored->chunk_options && !weld_dims_equal(chunk->rank, chunk->count, stored->chunk))
        mask = UINT32_MAX;
    uint64_t started_ns = weld_now_ns();
    bool ok = weld_codec_decode(source->codec, weld_bytes_of(sources->stored), mask, out, err);
    sources->counters->codec_ns += weld_now_ns() - started_ns;
    return ok;
}

static struct decoded *keep_chunk(struct weld_sources *sources, const struct weld_piece *piece,
                                  uint64_t number, uint64_t unread)
{
    uint64_t size = weld_chunk_bytes(piece->origin->stored);
    while (sources->decoded_order.tail &&
           sources->decoded_bytes + size > sources->most_decoded_bytes)
        drop_chunk(sources, sources->decoded_order.tail->data);
    struct decoded *chunk = g_new(struct decoded, 1);
    *chunk = (struct decoded){piece, number, {.data = chunk}, unread, size, g_malloc(size)};
    g_hash_table_add(sources->decoded, chunk);
    g_queue_push_head_link(&sources->decoded_order, &chunk->link);
    sources->decoded_bytes += size;
    weld_count_buffer(sources->counters, (int64_t)size);
    return chunk;
}

/* BOX is the part of the piece that is to come from this chunk. */
static bool read_from_chunk(struct weld_sources *sources, struct weld_source *source,
                            const struct weld_piece *piece, uint64_t number,
                            const struct weld_box *box, const struct weld_box *wanted,
                            const struct weld_view *view, struct weld_error *err)
{
    const struct weld_dataset *stored = source->origin->stored;
    uint64_t elements = weld_box_elements(box);
    if (!weld_chunks_has(&source->chunks, number)) {
        source->fill =
            source->fill ? source->fill : weld_arena_alloc(&source->arena, stored->type->size);
        weld_view_copy(view, &(struct weld_view){.first = source->fill}, box->rank, box->count,
                       stored->type->size);
        return true;
    }
    struct weld_box place, needed;
    weld_grid_box(&source->chunks.grid, number, &place);
    if (!piece->step && elements * stored->type->size == weld_chunk_bytes(stored) &&
        is_dense(view, box, stored->type->size))
        return decode(sources, source, &place, view->first, err);

    struct decoded *chunk =
        g_hash_table_lookup(sources->decoded, &(struct decoded){.piece = piece, .number = number});
    char *bytes = chunk ? chunk->bytes : NULL;
    if (!chunk) {
        weld_box_init(&needed, wanted->rank, wanted->start, wanted->count);
        if (weld_box_clip(&needed, piece->to, piece->count) &&
            weld_piece_clip_to_source(piece, &needed, place.start, place.count) &&
            weld_box_elements(&needed) > elements)
            chunk = keep_chunk(sources, piece, number, weld_box_elements(&needed));
        bytes = chunk ? chunk->bytes : weld_scratch(sources->staging, weld_chunk_bytes(stored));
        if (!decode(sources, source, &place, bytes, err))
            return false;
    }
    copy_out(piece, box, bytes, place.start, NULL, stored->chunk, view);
    if (chunk && (chunk->unread -= MIN(chunk->unread, elements)) == 0)
        drop_chunk(sources, chunk);
    return true;
}

bool weld_sources_read(struct weld_sources *sources, const struct weld_piece *piece,
                       const struct weld_box *box, const struct weld_box *wanted,
                       struct weld_view view, struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_dataset *stored = weld_piece_source(piece);
    if (!piece->origin) {
        copy_out(piece, box, piece->memory, NULL, NULL, stored->dims, &view);
        return true;
    }
    if (stored->layout != H5D_CHUNKED || !weld_type_is_plain(stored->type))
        return read_unchunked(sources, piece, box, &view, arena, err);
    struct weld_source *source = weld_sources_get(sources, piece->origin, err);
    if (!source)
        return false;
    struct weld_box span, part;
    struct weld_cells each;
    hsize_t step[WELD_MAX_RANK];
    weld_piece_source_box(piece, box, &span, step);
    for (int i = 0; i < span.rank; i++)
        span.count[i] = (span.count[i] - 1) * step[i] + 1;
    for (weld_cells_begin(&each, &source->chunks.grid, &span); each.more; weld_cells_next(&each)) {
        weld_box_init(&part, box->rank, box->start, box->count);
        if (!weld_piece_clip_to_source(piece, &part, each.at, stored->chunk))
            continue;
        char *first = view.first;
        weld_view_move(&view, box->rank, box->start, part.start);
        if (!read_from_chunk(sources, source, piece,
                             weld_grid_number(&source->chunks.grid, each.at), &part, wanted, &view,
                             err))
            return false;
        view.first = first;
    }
    return true;
}
