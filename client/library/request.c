/* Resolves one request against its dataset. */
#include "client/library/request.h"
#include "client/input/driver.h"
#include "client/plan/steps.h"
#include "proto/codec/codec.h"

enum { CELL_BYTES = 512 << 10 };

/* HDF5 would read a missing one as fill. */
static bool sources_exist(const struct weld_input *input, const char *path,
                          const struct weld_dataset *dataset, struct weld_arena *arena,
                          struct weld_error *err)
{
    struct weld_job job = {.options = &(struct weld_options){0}, .files = weld_files_open(NULL, 0)};
    struct weld_origin origin = {
        .file = input, .path = path, .dataset = dataset, .stored = dataset};
    struct weld_output output;
    weld_output_init(&output, path, dataset);
    weld_output_add(arena, &output, &origin, NULL, NULL, NULL);
    bool ok = weld_output_flatten(&job, arena, &output, err);
    weld_output_fini(&output);
    weld_files_close(job.files);
    return ok;
}

static bool describe_slowly(struct weld_open_shelf *open, const struct weld_input *input,
                            struct weld_arena *arena, struct weld_error *err)
{
    struct weld_dataset *dataset = weld_arena_new(arena, struct weld_dataset, 1);
    uint64_t committed;
    if (!weld_dataset_describe(open->dataset, dataset, &committed, arena, err))
        return false;
    if (dataset->layout == H5D_VIRTUAL &&
        !sources_exist(input, open->shelf->path, dataset, arena, err))
        return false;
    if (dataset->layout != H5D_CHUNKED)
        open->slow_because = dataset->layout == H5D_VIRTUAL ? "it is virtual"
                             : dataset->external            ? "it is stored in other files"
                                                            : "it is compact, or has no storage";
    else if (!weld_codec_is_native(dataset->pipeline) || dataset->chunk_options)
        open->slow_because = "only HDF5 can run its filters";
    if (open->slow_because)
        return true;
    open->shelf->chunked = dataset;
    open->shelf->cell = dataset->chunk;
    return weld_chunks_list(&open->chunks, input, open->shelf->path, open->dataset, dataset, err);
}

bool weld_shelf_open(struct weld_open_shelf *open, const struct weld_input *input, const char *path,
                     hid_t dataset, const char *slow_because, struct weld_arena *arena,
                     struct weld_error *err)
{
    *open = (struct weld_open_shelf){.dataset = dataset, .slow_because = slow_because};
    if (dataset < 0 || H5Iget_type(dataset) != H5I_DATASET)
        return weld_fail(err, "there is no such dataset");
    weld_hid type = H5Dget_type(dataset);
    weld_hid space = H5Dget_space(dataset);
    hsize_t dims[WELD_MAX_RANK];
    struct weld_shelf *shelf = open->shelf = weld_arena_new(arena, struct weld_shelf, 1);
    *shelf = (struct weld_shelf){
        .path = path, .type = weld_type_of(type, err), .rank = weld_space_shape(space, dims, NULL)};
    if (!shelf->type)
        return false;
    if (shelf->rank > WELD_MOST_AXES)
        return weld_fail(err, "it has more than %d axes, which is the limit", WELD_MOST_AXES);
    size_t axes = MAX(shelf->rank, 0);
    hsize_t *numbers = memcpy(weld_arena_new(arena, hsize_t, 2 * axes), dims, axes * sizeof *dims);
    shelf->dims = numbers;
    shelf->cell = numbers + axes;
    weld_run_shape(shelf->rank, dims, shelf->type->size, CELL_BYTES, numbers + axes);
    open->data_offset = H5Dget_offset(dataset);
    if (!weld_type_is_plain(shelf->type))
        open->slow_because = "its type has parts of variable length";
    return open->slow_because ||
           (open->data_offset != HADDR_UNDEF && H5Dget_storage_size(dataset) > 0) ||
           describe_slowly(open, input, arena, err);
}

void weld_shelf_close(struct weld_open_shelf *open)
{
    weld_hid_release(&open->dataset);
    weld_chunks_fini(&open->chunks);
    *open = (struct weld_open_shelf){0};
}

static bool choose_box(struct weld_line *line, const struct weld_item_rows *rows,
                       struct weld_error *err)
{
    struct weld_request *request = line->request;
    const struct weld_shelf *shelf = line->shelf;
    if (rows && (shelf->rank < 1 || rows->offset > shelf->dims[0] ||
                 rows->count > shelf->dims[0] - rows->offset))
        return weld_fail(err, "its descriptor is damaged");
    if (request->rank != 0 && request->rank != shelf->rank)
        return weld_fail_usage(err, "the hyperslab has %d axes, and the dataset %d", request->rank,
                               shelf->rank);
    for (int i = 0; i < shelf->rank; i++) {
        hsize_t length = rows && i == 0 ? rows->count : shelf->dims[i];
        request->start[i] = request->rank ? request->start[i] : 0;
        line->count[i] = request->count[i] = request->rank ? request->count[i] : length;
        line->start[i] = request->start[i] + (rows && i == 0 ? rows->offset : 0);
        if (request->start[i] > length || request->count[i] > length - request->start[i])
            return weld_fail_usage(err, "the hyperslab ends beyond the %llu elements of axis %d",
                                   (unsigned long long)length, i);
    }
    request->rank = MAX(shelf->rank, 0);
    request->elements = weld_element_count(shelf->rank, line->count);
    return true;
}

/* The type in memory of a stored type or member: ELEMENT, or an array of it. */
static const struct weld_type *memory_type(const struct weld_type *stored,
                                           enum weld_element element, struct weld_error *err)
{
    const struct weld_type *number =
        element == WELD_AS_STORED ? stored : weld_element_type(element, err);
    if (number && !weld_type_is_plain(number)) {
        weld_error_set(err, WELD_CAUSE_USAGE,
                       "it has parts of variable length; name other members, or read it with HDF5");
        return NULL;
    }
    if (!number || element == WELD_AS_STORED || stored->class != H5T_ARRAY)
        return number;
    hsize_t dims[WELD_MAX_RANK];
    int rank = H5Tget_array_dims2(stored->id, dims);
    weld_hid array = H5Tarray_create2(number->id, rank, dims);
    return weld_type_known(array);
}

/* Sets the spans, and *WANTED, a new handle of the same layout. */
static bool choose_members(struct weld_line *line, hid_t *wanted, struct weld_arena *arena,
                           struct weld_error *err)
{
    struct weld_request *request = line->request;
    const struct weld_type *stored = line->shelf->type;
    struct weld_span *spans = weld_arena_new(arena, struct weld_span, MAX(request->field_count, 1));
    line->spans = spans;
    line->span_count = MAX(request->field_count, 1);
    *wanted = request->field_count ? H5Tcreate(H5T_COMPOUND, MAX(request->record_bytes, 1))
                                   : H5I_INVALID_HID;
    for (size_t i = 0; i < line->span_count; i++) {
        const struct weld_field *field = request->field_count ? &request->fields[i] : NULL;
        const struct weld_member *member =
            field && stored->class == H5T_COMPOUND ? weld_type_member(stored, field->name) : NULL;
        if (field && !member)
            return weld_fail(err, "it has no member %s", field->name);
        const struct weld_type *own = field ? member->type : stored,
                               *type =
                                   memory_type(own, field ? field->element : request->element, err);
        if (!type)
            return false;
        if (field && H5Tinsert(*wanted, field->name, field->offset, type->id) < 0)
            return weld_fail_usage(err, "member %s overlaps another, or ends beyond record_bytes",
                                   field->name);
        if (!field && H5Iinc_ref(type->id) > 0)
            *wanted = type->id;
        if (type != own)
            request->slow_because = "its values must be converted";
        spans[i] =
            (struct weld_span){field ? member->offset : 0, field ? field->offset : 0, type->size};
        line->element_bytes = field ? request->record_bytes : type->size;
    }
    return true;
}

static bool provide_buffer(struct weld_request *request, size_t element_bytes,
                           struct weld_error *err)
{
    uint64_t bytes = weld_product(request->elements, element_bytes);
    if (!request->buffer && (request->buffer = malloc(MAX(bytes, 1))))
        request->buffer_bytes = bytes;
    if (!request->buffer)
        return weld_fail_errno(err, "allocate %" PRIu64 " bytes", bytes);
    return bytes <= request->buffer_bytes ||
           weld_fail_usage(err, "it needs %" PRIu64 " bytes, and buffer_bytes is %zu", bytes,
                           request->buffer_bytes);
}

static bool read_by_hdf5(const struct weld_line *line, hid_t dataset, hid_t wanted,
                         struct weld_error *err)
{
    weld_hid memory = weld_space_create(line->shelf->rank, line->count, NULL);
    weld_hid space = H5Dget_space(dataset);
    return ((line->shelf->rank == 0 || H5Sselect_hyperslab(space, H5S_SELECT_SET, line->start, NULL,
                                                           line->count, NULL) >= 0) &&
            H5Dread(dataset, wanted, memory, space, H5P_DEFAULT, line->request->buffer) >= 0) ||
           weld_fail_hdf5(err, "read");
}

static bool locate(const struct weld_open_shelf *open, struct weld_segment *segment,
                   struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_shelf *shelf = open->shelf;
    struct weld_box cell, part;
    weld_segment_boxes(segment, &cell, &part);
    if (shelf->chunked && weld_chunks_has(&open->chunks, segment->cell))
        return weld_input_locate_chunk(open->dataset, cell.start, &segment->offset, &segment->size,
                                       &segment->filter_mask, err);
    if (shelf->chunked) {
        const void *fill = shelf->chunked->fill.size ? shelf->chunked->fill.data
                                                     : weld_arena_alloc(arena, shelf->type->size);
        weld_line_deliver(segment->line, &part, (struct weld_view){.first = (char *)fill});
        return true;
    }
    uint64_t first = 0, last = 0;
    for (int i = 0; i < shelf->rank; i++) {
        first = first * shelf->dims[i] + part.start[i];
        last = last * shelf->dims[i] + part.start[i] + part.count[i] - 1;
    }
    segment->offset = open->data_offset + first * shelf->type->size;
    segment->size = (last - first + 1) * shelf->type->size;
    return true;
}

bool weld_request_resolve(struct weld_request *request, const struct weld_item_rows *rows,
                          const struct weld_open_shelf *open, GArray *segments,
                          struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_shelf *shelf = open->shelf;
    struct weld_line *line = weld_arena_new(arena, struct weld_line, 1);
    weld_hid wanted = H5I_INVALID_HID;
    line->request = request;
    line->shelf = shelf;
    request->slow_because = open->slow_because;
    if (!choose_box(line, rows, err) || !choose_members(line, &wanted, arena, err) ||
        !provide_buffer(request, line->element_bytes, err))
        return false;
    if (request->elements == 0)
        request->slow_because = NULL;
    if (request->slow_because)
        return read_by_hdf5(line, open->dataset, wanted, err);
    struct weld_grid grid;
    struct weld_box box;
    struct weld_cells each;
    weld_grid_init(&grid, shelf->rank, shelf->dims, shelf->cell);
    weld_box_init(&box, shelf->rank, line->start, line->count);
    for (weld_cells_begin(&each, &grid, &box); each.more; weld_cells_next(&each)) {
        struct weld_segment segment = {.cell = weld_grid_number(&grid, each.at), .line = line};
        if (!locate(open, &segment, arena, err))
            return false;
        if (segment.size)
            g_array_append_val(segments, segment);
    }
    return true;
}
