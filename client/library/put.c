/* A put is a piece in memory. The rank encodes the chunks that lie wholly in its block, and sends
 * the rest as it is, for the gatherer to assemble. */
#include "client/library/file.h"

enum { CHUNK_BYTES = 2 << 20, UNEVEN_PARTS = 4 };

/* The block with its step axis, if it has one; a scalar is one element. */
struct put {
    struct weld_dataset dataset, memory;
    struct weld_box box;
    hsize_t ghost[WELD_MAX_RANK];
    int first; /* the axis that is the block's first */
};

/* A length up to MOST that divides LENGTH, if one is near. */
static hsize_t even_part(hsize_t length, hsize_t most)
{
    for (hsize_t part = MIN(length, most); part > most / 2 || part == length; part--)
        if (length % part == 0)
            return part;
    return most;
}

/* Where blocks are alike, chunks are whole parts of them, and none straddles two. */
static void propose_chunks(struct put *put)
{
    struct weld_dataset *dataset = &put->dataset;
    hsize_t extent[WELD_MAX_RANK] = {0};
    for (int i = 0; i < dataset->rank; i++) {
        hsize_t count = put->box.count[i];
        bool even = count > 0 && put->box.start[i] % count == 0 && dataset->dims[i] % count == 0;
        extent[i] = count == 0 ? dataset->dims[i]
                    : even
                        ? count
                        : MAX(MIN(dataset->dims[i], 16), (count + UNEVEN_PARTS - 1) / UNEVEN_PARTS);
    }
    weld_run_shape(dataset->rank, extent, dataset->type->size, CHUNK_BYTES, dataset->chunk);
    for (int i = 0; i < dataset->rank; i++)
        dataset->chunk[i] = extent[i] ? even_part(extent[i], dataset->chunk[i]) : 1;
}

static bool describe(const struct weld_block *block, struct put *put, struct weld_error *err)
{
    const struct weld_type *type = weld_element_type(block->element, err);
    if (!type)
        return false;
    if (block->rank < 0 || block->rank > WELD_MOST_AXES)
        return weld_fail_usage(
            err, "its rank must be from 0 to %d, and that of its shape, start and other lists",
            WELD_MOST_AXES);
    hsize_t ones[] = {1};
    put->first = block->new_step || block->rank == 0;
    weld_dataset_init(&put->dataset, type, 1, ones);
    weld_box_init(&put->box, 1, NULL, ones);
    put->dataset.rank = put->box.rank = put->first + block->rank;
    put->memory = put->dataset;
    put->ghost[0] = 0;
    for (int own = 0, i = put->first; own < block->rank; own++, i++) {
        put->dataset.dims[i] = put->dataset.max[i] = block->shape[own];
        put->box.start[i] = block->start[own];
        put->box.count[i] = block->count[own];
        put->ghost[i] = block->ghost[own];
        put->memory.dims[i] =
            block->memory[own] ? block->memory[own] : block->count[own] + 2 * block->ghost[own];
        if (block->shape[own] > INT64_MAX / 4 || block->count[own] > block->shape[own] ||
            block->start[own] > block->shape[own] - block->count[own] ||
            block->ghost[own] > put->memory.dims[i] ||
            block->count[own] > put->memory.dims[i] - block->ghost[own])
            return weld_fail_usage(err,
                                   "on axis %d, %" PRIu64 " cells from %" PRIu64
                                   " do not fit the shape of %" PRIu64
                                   ", or the array less its ghosts",
                                   own, block->count[own], block->start[own], block->shape[own]);
    }
    propose_chunks(put);
    for (int own = 0, i = put->first; own < block->rank; own++, i++)
        put->dataset.chunk[i] = block->chunks[own]
                                    ? MIN(block->chunks[own], MAX(block->shape[own], 1))
                                    : put->dataset.chunk[i];
    put->dataset.layout = H5D_CHUNKED;
    put->dataset.max[0] = block->new_step ? H5S_UNLIMITED : put->dataset.max[0];
    return (!block->compress ||
            (put->dataset.pipeline = weld_codec_parse(block->compress, type->size, err))) &&
           (weld_chunk_bytes(&put->dataset) <= WELD_MAX_CHUNK_BYTES ||
            weld_fail_usage(err, "a chunk is over the limit of 4 GiB"));
}

/* Replaces the proposed layout by the one that holds. */
static bool declare(struct weld_file *file, const char *path, const struct weld_block *block,
                    struct put *put, GString *reply, uint64_t *id, struct weld_error *err)
{
    g_autoptr(GString) place = g_string_new(NULL);
    weld_put_uints(place, put->box.start, put->box.rank);
    weld_put_uints(place, put->box.count, put->box.rank);
    struct weld_message message = {
        WELD_DATASET, (block->new_step ? WELD_APPEND : 0) | (block->add ? WELD_EXISTING : 0),
        .name = path, .dataset = &put->dataset, .payload = weld_bytes_of(place)};
    if (!weld_file_begin(file, err) || !weld_send(file->sink, &message, err) ||
        !weld_file_ask(file, (struct weld_message){.kind = WELD_FLUSH}, reply, err))
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
    *id = weld_get_uint(&in);
    put->box.start[0] += weld_get_uint(&in);
    return weld_get_dataset(&in, &put->dataset, err);
}

/* The part of the block that is whole chunks; it may be empty. */
static struct weld_box whole_chunks(const struct put *put)
{
    struct weld_box inner = put->box;
    for (int i = 0; i < inner.rank; i++) {
        hsize_t chunk = put->dataset.chunk[i], end = inner.start[i] + inner.count[i];
        end = end == put->dataset.dims[i] ? end : end / chunk * chunk;
        inner.start[i] = (inner.start[i] + chunk - 1) / chunk * chunk;
        inner.count[i] = end - MIN(end, inner.start[i]);
    }
    return inner;
}

static bool send_fragments(struct weld_file *file, const struct put *put,
                           const struct weld_piece *piece, const struct weld_box *inner,
                           uint64_t id, struct weld_error *err)
{
    g_autoptr(GString) dense = g_string_new(NULL);
    struct weld_grid grid;
    struct weld_cells each;
    struct weld_view view;
    weld_grid_init(&grid, put->dataset.rank, put->dataset.dims, put->dataset.chunk);
    for (weld_cells_begin(&each, &grid, &put->box); each.more; weld_cells_next(&each)) {
        struct weld_box part = put->box, shared = *inner;
        if (weld_box_clip(&shared, each.at, grid.cell) || !weld_box_clip(&part, each.at, grid.cell))
            continue;
        weld_view_init(&view,
                       weld_scratch(dense, weld_box_elements(&part) * put->dataset.type->size),
                       part.rank, part.count, put->dataset.type->size);
        if (!weld_sources_read(&file->assembler->sources, piece, &part, &part, view, NULL, err) ||
            !weld_send(file->sink,
                       &(struct weld_message){WELD_VALUES, .id = id, .rank = part.rank,
                                              .start = part.start, .count = part.count,
                                              .payload = weld_bytes_of(dense)},
                       err))
            return false;
    }
    return true;
}

static bool send_block(struct weld_file *file, const char *path, const struct put *put,
                       const void *array, bool adds, uint64_t id, struct weld_error *err)
{
    g_auto(weld_arena) arena = {0};
    struct weld_box inner = whole_chunks(put);
    struct weld_output output;
    weld_output_init(&output, path, &put->dataset);
    struct weld_piece *piece =
        weld_output_add_memory(&arena, &output, &put->memory, array, put->box.start);
    inner.count[0] = adds ? 0 : inner.count[0];
    for (int i = 0; i < inner.rank; i++) {
        piece->from[i] = put->ghost[i];
        piece->count[i] = put->box.count[i];
    }
    /* These go first, so that the gatherer assembles while this rank encodes. */
    bool ok = send_fragments(file, put, piece, &inner, id, err);
    for (int i = 0; i < inner.rank; i++) {
        piece->from[i] += inner.start[i] - piece->to[i];
        piece->to[i] = inner.start[i];
        piece->count[i] = inner.count[i];
    }
    ok = ok && weld_assemble(file->assembler, &output, 0, 1, file->sink,
                             (struct weld_message){.id = id}, err);
    weld_output_fini(&output);
    return ok;
}

int weld_put(struct weld_file *file, const struct weld_block *block, const void *array,
             struct weld_error *err)
{
    WELD_CALL;
    g_autofree char *path = weld_object_path(block->dataset ? block->dataset : "");
    g_autoptr(GString) reply = g_string_new(NULL);
    uint64_t started_ns = weld_now_ns(), id;
    struct put put;
    bool valid = path[1]
                     ? describe(block, &put, err) && (array || weld_box_elements(&put.box) == 0 ||
                                                      weld_fail_usage(err, "the array is NULL"))
                     : weld_fail_usage(err, "the block names no dataset");
    bool ok = (valid || weld_fail_in(err, "%s: %s", file->name, path)) &&
              declare(file, path, block, &put, reply, &id, err) &&
              send_block(file, path, &put, array, block->add, id, err);
    file->team.counters.reader_ns += weld_now_ns() - started_ns;
    return weld_file_conclude(file, ok, err);
}
