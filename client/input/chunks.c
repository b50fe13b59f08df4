/* Finds a dataset's stored chunks. HDF5's own listing scans the whole index for each chunk, so
 * chunks are probed for; where the grid is too sparse for that, the index's nodes suggest where. */
#include "client/input/chunks.h"
#include "client/input/driver.h"
#include "client/input/header.h"
#include "proto/base/activity.h"
#include <string.h>

enum { CELLS_WORTH_PROBING = 8, FEW_CHUNKS = 32 };

struct search {
    struct weld_chunks *chunks;
    hid_t dataset;
    uint64_t count;
    size_t address_bytes, record_bytes;
};

static bool is_stored(const struct search *search, uint64_t number)
{
    struct weld_box box;
    hsize_t size = 0;
    weld_activity_step();
    weld_grid_box(&search->chunks->grid, number, &box);
    return H5Dget_chunk_storage_size(search->dataset, box.start, &size) >= 0 && size > 0;
}

static void suggest(struct search *search, const unsigned char *fields, bool in_elements)
{
    const struct weld_grid *grid = &search->chunks->grid;
    hsize_t start[WELD_MAX_RANK];
    memcpy(start, fields, grid->rank * sizeof *start);
    for (int i = 0; i < grid->rank; i++)
        if ((start[i] = weld_product(GUINT64_FROM_LE(start[i]), in_elements ? 1 : grid->cell[i])) >=
            grid->dims[i])
            return;
    g_array_append_vals(search->chunks->stored, &(uint64_t){weld_grid_number(grid, start)}, 1);
}

static void watch_node(void *context, struct weld_bytes node)
{
    struct search *search = context;
    const unsigned char *bytes = node.data;
    size_t place_bytes = search->chunks->grid.rank * sizeof(hsize_t);
    if (node.size < 16)
        return;
    if (memcmp(bytes, "TREE\1\0", 6) == 0) {
        /* A leaf of the old B-tree: size, mask, place and address of each chunk. */
        size_t entry = 8 + place_bytes + 8 + search->address_bytes,
               at = 8 + 2 * search->address_bytes;
        for (unsigned left = bytes[6] | bytes[7] << 8; left > 0 && at + entry <= node.size;
             left--, at += entry)
            suggest(search, bytes + at + 8, true);
    } else if (memcmp(bytes, "BTHD", 4) == 0) {
        search->record_bytes = bytes[10] | bytes[11] << 8;
    } else if ((memcmp(bytes, "BTLF", 4) == 0 || memcmp(bytes, "BTIN", 4) == 0) &&
               search->record_bytes > place_bytes) {
        for (size_t end = 6 + search->record_bytes; end <= node.size; end += search->record_bytes)
            suggest(search, bytes + end - place_bytes, false);
    }
}

static void suggest_from_nodes(struct search *search, const struct weld_input *input,
                               const char *path)
{
    /* The open file may have the nodes in its cache, and would not read them again. */
    struct weld_error ignored;
    weld_hid file = weld_input_open(input, NULL, &ignored);
    weld_hid creation = H5Fget_create_plist(file);
    weld_hid dataset = H5Dopen2(file, path, H5P_DEFAULT);
    weld_hid space = H5Dget_space(dataset);
    hsize_t count;
    H5Pget_sizes(creation, &search->address_bytes, NULL);
    weld_input_watch_btrees(watch_node, search);
    H5Dget_num_chunks(dataset, space, &count);
    weld_input_watch_btrees(NULL, NULL);
}

static void suggest_from_hdf5(struct search *search, hid_t space)
{
    for (uint64_t i = 0; i < search->count; i++) {
        hsize_t start[WELD_MAX_RANK];
        if (H5Dget_chunk_info(search->dataset, space, i, start, NULL, NULL, NULL) < 0)
            return;
        for (int axis = 0; axis < search->chunks->grid.rank; axis++)
            start[axis] = GUINT64_TO_LE(start[axis]);
        weld_activity_step();
        suggest(search, (unsigned char *)start, true);
    }
}

static void confirm(struct search *search)
{
    GArray *stored = search->chunks->stored;
    g_array_sort(stored, weld_compare_numbers);
    uint64_t *numbers = (uint64_t *)stored->data;
    guint kept = 0;
    for (guint i = 0; i < stored->len; i++)
        if ((kept == 0 || numbers[i] != numbers[kept - 1]) && is_stored(search, numbers[i]))
            numbers[kept++] = numbers[i];
    g_array_set_size(stored, kept == search->count ? kept : 0);
}

bool weld_chunks_list(struct weld_chunks *chunks, const struct weld_input *input, const char *path,
                      hid_t dataset, const struct weld_dataset *description, struct weld_error *err)
{
    weld_grid_init(&chunks->grid, description->rank, description->dims, description->chunk);
    chunks->stored = NULL;
    chunks->places = NULL;
    weld_hid space = H5Dget_space(dataset);
    hsize_t count = 0;
    H5D_chunk_index_t index;
    if (chunks->grid.total == UINT64_MAX)
        return weld_fail(err, "it has room for over 2^64 chunks, which is the limit");
    if (chunks->grid.total > 0 && H5Dget_num_chunks(dataset, space, &count) < 0)
        return weld_fail_hdf5(err, "list chunks");
    if (count == chunks->grid.total)
        return true;
    struct search search = {chunks, dataset, count, 0, 0};
    chunks->stored = g_array_new(false, false, sizeof(uint64_t));
    if (count > 0 && chunks->grid.total / CELLS_WORTH_PROBING > count + FEW_CHUNKS) {
        if (H5Dget_chunk_index_type(dataset, &index) >= 0 &&
            (index == H5D_CHUNK_IDX_BTREE || index == H5D_CHUNK_IDX_BT2))
            suggest_from_nodes(&search, input, path);
        else if (count <= FEW_CHUNKS)
            suggest_from_hdf5(&search, space);
        confirm(&search);
    }
    for (uint64_t number = 0; chunks->stored->len < count && number < chunks->grid.total; number++)
        if (is_stored(&search, number))
            g_array_append_val(chunks->stored, number);
    /* An index that was allocated up to the maximum shape also counts chunks beyond the present
     * one. */
    return chunks->stored->len == count || chunks->stored->len == chunks->grid.total ||
           weld_fail(err, "its index of chunks is damaged");
}

bool weld_chunks_list_bare(struct weld_chunks *chunks, const struct weld_input *input,
                           const struct weld_raw *file, uint64_t offset,
                           const struct weld_dataset *description, struct weld_error *err)
{
    struct weld_leaf leaf;
    weld_grid_init(&chunks->grid, description->rank, description->dims, description->chunk);
    if (chunks->grid.total == UINT64_MAX)
        return weld_fail(err, "it has room for over 2^64 chunks, which is the limit");
    if (!weld_header_read_leaf(file, offset, description->rank, &leaf))
        return weld_fail(err, "its index of chunks cannot be read again");
    chunks->stored = g_array_new(false, false, sizeof(uint64_t));
    chunks->places = g_new(struct weld_chunk_place, leaf.count);
    for (size_t i = 0; i < leaf.count; i++) {
        const struct weld_leaf_chunk *chunk = &leaf.chunks[i];
        g_array_append_vals(chunks->stored,
                            &(uint64_t){weld_grid_number(&chunks->grid, chunk->start)}, 1);
        chunks->places[i] = (struct weld_chunk_place){input->user_block_bytes + chunk->address,
                                                      chunk->size, chunk->filter_mask};
    }
    return true;
}

bool weld_chunk_read_bare(const struct weld_chunks *chunks, const struct weld_raw *file,
                          const hsize_t *start, GString *bytes, uint32_t *filter_mask,
                          struct weld_error *err)
{
    guint at = 0;
    g_array_binary_search(chunks->stored, &(uint64_t){weld_grid_number(&chunks->grid, start)},
                          weld_compare_numbers, &at);
    const struct weld_chunk_place *place = &chunks->places[at];
    *filter_mask = place->filter_mask;
    weld_activity_step();
    return weld_raw_read(file, place->offset, place->size,
                         g_string_set_size(bytes, place->size)->str, err);
}

bool weld_chunks_has(const struct weld_chunks *chunks, uint64_t number)
{
    return !chunks->stored ||
           g_array_binary_search(chunks->stored, &number, weld_compare_numbers, NULL);
}

void weld_chunks_fini(struct weld_chunks *chunks)
{
    g_clear_pointer(&chunks->stored, g_array_unref);
    g_clear_pointer(&chunks->places, g_free);
}
