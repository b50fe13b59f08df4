/* Assembles the chunks that straddle blocks, each once. */
#include "client/assemble/compose.h"
#include "client/library/dump.h"
#include "client/plan/overlaps.h"
#include "proto/base/io.h"

void weld_fragment_free(void *fragment)
{
    g_free(((struct weld_fragment *)fragment)->bytes);
    g_free(fragment);
}

static bool spill(struct weld_dump *dump, struct weld_fragment *fragment, const void *bytes,
                  struct weld_error *err)
{
    g_autofree char *name = NULL;
    if (dump->spill_fd < 0 && (dump->spill_fd = g_file_open_tmp("h5weld-XXXXXX", &name, NULL)) >= 0)
        unlink(name);
    fragment->spilled_at = dump->spilled_bytes;
    dump->spilled_bytes += fragment->size;
    return (dump->spill_fd >= 0 &&
            weld_write_at(dump->spill_fd, bytes, fragment->size, fragment->spilled_at)) ||
           weld_fail_errno(err, "keep partial chunks in %s (see TMPDIR)", g_get_tmp_dir());
}

static bool keep(struct weld_dump *dump, GPtrArray *list, const struct weld_box *box,
                 struct weld_bytes bytes, int rank, struct weld_error *err)
{
    struct weld_fragment *fragment = g_new(struct weld_fragment, 1);
    *fragment = (struct weld_fragment){.box = *box, .rank = rank, .size = bytes.size};
    g_ptr_array_add(list, fragment);
    if (dump->held_bytes + bytes.size > dump->team.buffer_bytes / 2)
        return spill(dump, fragment, bytes.data, err);
    fragment->bytes = g_memdup2(bytes.data, bytes.size);
    dump->held_bytes += bytes.size;
    weld_count_buffer(&dump->team.counters, (int64_t)bytes.size);
    return true;
}

static bool add_fragment(struct weld_dump *dump, struct weld_output *output,
                         const struct weld_fragment *fragment, struct weld_arena *arena,
                         struct weld_error *err)
{
    struct weld_dataset layout;
    void *bytes = fragment->bytes ? fragment->bytes : weld_arena_alloc(arena, fragment->size);
    weld_dataset_init(&layout, output->dataset.type, fragment->box.rank, fragment->box.count);
    weld_output_add_memory(arena, output, &layout, bytes, fragment->box.start);
    return fragment->bytes ||
           weld_read_at(dump->spill_fd, bytes, fragment->size, fragment->spilled_at) ==
               (ssize_t)fragment->size ||
           weld_fail_errno(err, "read partial chunks back");
}

static gint by_rank(gconstpointer a, gconstpointer b)
{
    return (*(struct weld_fragment *const *)a)->rank - (*(struct weld_fragment *const *)b)->rank;
}

static bool send_cell(struct weld_dump *dump, struct weld_target *target, uint64_t number,
                      GPtrArray *fragments, bool on_old, struct weld_error *err)
{
    g_auto(weld_arena) arena = {0};
    struct weld_output output;
    weld_output_init(&output, target->blocks.path, &target->blocks.dataset);
    output.combine = target->flags & WELD_EXISTING ? WELD_COMBINE_ADD : WELD_COMBINE_LAST;
    output.disjoint = false;
    if ((output.extends = on_old && target->old))
        weld_output_add(&arena, &output, target->old, NULL, NULL, NULL);
    /* Sums go in the order of ranks, not of arrival. */
    g_ptr_array_sort(fragments, by_rank);
    bool ok = true;
    for (guint i = 0; ok && i < fragments->len; i++) {
        const struct weld_fragment *fragment = fragments->pdata[i];
        ok = add_fragment(dump, &output, fragment, &arena, err);
        dump->held_bytes -= fragment->bytes ? fragment->size : 0;
        weld_count_buffer(&dump->team.counters, fragment->bytes ? -(int64_t)fragment->size : 0);
    }
    g_hash_table_add(target->sent_cells, GSIZE_TO_POINTER(number));
    ok = ok && weld_assemble(dump->assembler, &output, 0, 1, dump->sink,
                             (struct weld_message){.id = target->id}, err);
    weld_output_fini(&output);
    return ok;
}

static bool is_complete(const struct weld_box *cell, const GPtrArray *fragments,
                        const struct weld_type *type)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < fragments->len; i++)
        bytes += ((struct weld_fragment *)fragments->pdata[i])->size;
    if (bytes < weld_box_elements(cell) * type->size)
        return false;
    g_auto(weld_arena) arena = {0};
    struct weld_dataset layout;
    struct weld_output cover;
    hsize_t place[WELD_MAX_RANK];
    weld_dataset_init(&layout, type, cell->rank, cell->count);
    weld_output_init(&cover, "", &layout);
    for (guint i = 0; i < fragments->len; i++) {
        const struct weld_box *box = &((struct weld_fragment *)fragments->pdata[i])->box;
        for (int axis = 0; axis < cell->rank; axis++) {
            layout.dims[axis] = box->count[axis];
            place[axis] = box->start[axis] - cell->start[axis];
        }
        weld_output_add_memory(&arena, &cover, &layout, NULL, place);
    }
    bool complete = !weld_output_find_hole(&cover, place);
    weld_output_fini(&cover);
    return complete;
}

static bool take_fragment(struct weld_dump *dump, struct weld_target *target, uint64_t number,
                          const struct weld_box *box, struct weld_bytes bytes, int rank,
                          struct weld_error *err)
{
    void *key = GSIZE_TO_POINTER(number);
    bool adds = target->flags & WELD_EXISTING;
    if (g_hash_table_contains(target->sent_cells, key))
        return keep(dump, target->repeats, box, bytes, rank, err);
    GPtrArray *fragments = g_hash_table_lookup(target->open_cells, key);
    if (!fragments)
        g_hash_table_insert(target->open_cells, key,
                            fragments = g_ptr_array_new_with_free_func(weld_fragment_free));
    /* Either of two that overlap may be the one that is stored, so both are compared. */
    bool overlaps = false;
    for (guint i = 0; !adds && i < fragments->len; i++) {
        const struct weld_fragment *other = fragments->pdata[i];
        struct weld_box shared = other->box;
        if (!weld_box_clip(&shared, box->start, box->count))
            continue;
        struct weld_fragment *twin = g_memdup2(other, sizeof *other);
        twin->bytes = NULL;
        g_ptr_array_add(target->repeats, twin);
        if (other->bytes && !spill(dump, twin, other->bytes, err))
            return false;
        overlaps = true;
    }
    struct weld_box cell;
    weld_grid_box(&target->grid, number, &cell);
    if ((overlaps && !keep(dump, target->repeats, box, bytes, rank, err)) ||
        !keep(dump, fragments, box, bytes, rank, err))
        return false;
    if (adds || !is_complete(&cell, fragments, target->blocks.dataset.type))
        return true;
    bool ok = send_cell(dump, target, number, fragments, false, err);
    g_hash_table_remove(target->open_cells, key);
    return ok;
}

bool weld_cells_take(struct weld_dump *dump, struct weld_target *target,
                     const struct weld_message *message, int rank, struct weld_error *err)
{
    const struct weld_dataset *dataset = &target->blocks.dataset;
    uint64_t number = weld_grid_number(&target->grid, message->start);
    struct weld_box box;
    if (message->kind == WELD_VALUES) {
        weld_box_init(&box, message->rank, message->start, message->count);
        return take_fragment(dump, target, number, &box, message->payload, rank, err);
    }
    if (!g_hash_table_contains(target->open_cells, GSIZE_TO_POINTER(number)) &&
        g_hash_table_add(target->sent_cells, GSIZE_TO_POINTER(number)))
        return weld_send(dump->sink, message, err);

    g_autoptr(weld_codec) codec = weld_codec_open(dataset, err);
    g_autofree char *chunk = g_malloc(weld_chunk_bytes(dataset)),
                    *dense = g_malloc(weld_chunk_bytes(dataset));
    if (!codec || !weld_codec_decode(codec, message->payload, message->number, chunk, err))
        return false;
    struct weld_view from, to;
    weld_grid_box(&target->grid, number, &box);
    weld_view_init(&from, chunk, box.rank, dataset->chunk, dataset->type->size);
    weld_view_init(&to, dense, box.rank, box.count, dataset->type->size);
    weld_view_copy(&to, &from, box.rank, box.count, dataset->type->size);
    return take_fragment(dump, target, number, &box,
                         (struct weld_bytes){dense, weld_box_elements(&box) * dataset->type->size},
                         rank, err);
}

bool weld_cells_finish(struct weld_dump *dump, struct weld_target *target, struct weld_error *err)
{
    GHashTableIter each;
    void *number, *fragments;
    for (g_hash_table_iter_init(&each, target->open_cells);
         g_hash_table_iter_next(&each, &number, &fragments); g_hash_table_iter_remove(&each))
        if (!send_cell(dump, target, GPOINTER_TO_SIZE(number), fragments, true, err))
            return false;
    return true;
}

bool weld_cells_check(struct weld_dump *dump, struct weld_target *target,
                      const struct weld_origin *actual, struct weld_error *err)
{
    bool ok = true;
    for (guint i = 0; ok && i < target->repeats->len; i++) {
        const struct weld_fragment *fragment = target->repeats->pdata[i];
        g_auto(weld_arena) arena = {0};
        g_autofree char *difference = NULL;
        struct weld_output output;
        weld_output_init(&output, target->blocks.path, actual->stored);
        weld_output_add(&arena, &output, actual, NULL, NULL, NULL);
        ok = add_fragment(dump, &output, fragment, &arena, err) &&
             weld_assembler_compare(dump->assembler, &output, weld_output_piece(&output, 0),
                                    weld_output_piece(&output, 1), false, &difference, err) &&
             (!difference || weld_fail(err, "%s: %s: a block of rank %d disagrees with another: %s",
                                       dump->name, output.path, fragment->rank, difference));
        weld_output_fini(&output);
    }
    return ok;
}
