/* Describes a bare dataset without opening it. */
#include "client/input/bare.h"
#include "client/input/header.h"
#include "proto/base/activity.h"

enum { MOST_KINDS = 4096 };

static void take_shape(struct weld_dataset *dataset, const struct weld_header *header)
{
    dataset->rank = header->rank;
    memcpy(dataset->dims, header->dims, sizeof dataset->dims);
    memcpy(dataset->max, header->max, sizeof dataset->max);
    memcpy(dataset->chunk, header->chunk, sizeof dataset->chunk);
}

static bool has_shape(const struct weld_dataset *dataset, const struct weld_header *header)
{
    return dataset->rank == header->rank &&
           weld_dims_equal(header->rank, dataset->dims, header->dims) &&
           weld_dims_equal(header->rank, dataset->max, header->max) &&
           weld_dims_equal(header->rank, dataset->chunk, header->chunk);
}

static const struct weld_dataset *find_kind(hid_t file, uint64_t address,
                                            const struct weld_header *header)
{
    static GHashTable *kinds;
    static struct weld_arena arena;
    kinds = kinds ? kinds : g_hash_table_new(weld_bytes_key_hash, weld_bytes_key_equal);
    struct weld_bytes settings = {header->settings, header->settings_bytes};
    struct weld_dataset *kind = g_hash_table_lookup(kinds, &settings), found;
    if (kind || g_hash_table_size(kinds) == MOST_KINDS)
        return kind;
    uint64_t committed;
    weld_hid open = H5Oopen_by_addr(file, address);
    if (open < 0 ||
        !weld_dataset_describe(open, &found, &committed, &arena, &(struct weld_error){0}) ||
        !has_shape(&found, header))
        return NULL;
    settings = weld_bytes_kept(&arena, settings);
    kind = weld_arena_copy(&arena, &found, sizeof found);
    g_hash_table_insert(kinds, weld_arena_copy(&arena, &settings, sizeof settings), kind);
    return kind;
}

bool weld_bare_describe(const struct weld_input *input, hid_t file, uint64_t address,
                        struct weld_dataset *dataset, uint64_t *stored_bytes, uint64_t *data_offset)
{
    struct weld_header header;
    weld_activity_step();
    const struct weld_dataset *kind =
        input->usual_format && weld_header_is_plain(input, file, address, "", &header) &&
                header.is_bare
            ? find_kind(file, address, &header)
            : NULL;
    if (!kind)
        return false;
    *dataset = *kind;
    take_shape(dataset, &header);
    *stored_bytes = header.stored_bytes;
    *data_offset = header.stored_bytes ? input->user_block_bytes + header.data_address : 0;
    return weld_dataset_is_consistent(dataset);
}
