/* One dump: its objects, and its commit. */
#include "client/library/dump.h"
#include "client/plan/overlaps.h"
#include "client/provenance/history.h"
#include "proto/base/io.h"
#include <time.h>

static void free_target(void *data)
{
    struct weld_target *target = data;
    if (!target)
        return;
    weld_output_fini(&target->blocks);
    g_hash_table_unref(target->open_cells);
    g_hash_table_unref(target->sent_cells);
    g_ptr_array_unref(target->repeats);
}

void weld_dump_init(struct weld_dump *dump, const char *name, uint64_t buffer_bytes)
{
    *dump = (struct weld_dump){.team = {.size = 1, .buffer_bytes = buffer_bytes},
                               .ids = g_hash_table_new(g_str_hash, g_str_equal),
                               .targets = g_ptr_array_new_with_free_func(free_target),
                               .last_id = WELD_ROOT_ID,
                               .spill_fd = -1};
    dump->name = weld_arena_text(&dump->arena, name);
    dump->files = weld_files_open(&dump->team.counters, 0);
    dump->assembler = weld_assembler_open(&dump->team, dump->files, 0);
}

void weld_dump_fini(struct weld_dump *dump)
{
    weld_assembler_close(dump->assembler);
    weld_files_close(dump->files);
    g_hash_table_unref(dump->ids);
    g_ptr_array_unref(dump->targets);
    weld_fd_close(&dump->spill_fd);
    weld_arena_clear(&dump->arena);
}

/* The reply is in the dump's arena. */
static bool ask(struct weld_dump *dump, struct weld_message message, struct weld_cursor *reply,
                struct weld_error *err)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    bool ok = dump->sink->apply(dump->sink, &message, bytes, err);
    *reply = weld_cursor_on(weld_bytes_kept(&dump->arena, weld_bytes_of(bytes)));
    return ok;
}

static struct weld_input *output_as_input(struct weld_dump *dump, uint64_t size_bytes, bool sealed)
{
    struct weld_input input = {.path = dump->name,
                               .nest = "",
                               .size_bytes = size_bytes,
                               .through = dump->sink,
                               .sealed = sealed};
    return weld_arena_copy(&dump->arena, &input, sizeof input);
}

/* A file that jobs made no longer holds only what their inputs did. */
static bool mark_provenance(struct weld_dump *dump, struct weld_error *err)
{
    g_auto(weld_history) history = {0};
    hid_t file = weld_files_get(dump->files, dump->old_output, err);
    struct weld_record record = {"put",          "libh5weld", "",
                                 H5WELD_VERSION, time(NULL),  .on_foreign_data = true};
    return file >= 0 &&
           (!weld_history_load(&history, file, err) || !weld_history_tells_all(&history) ||
            weld_history_store(dump->sink, &history, &record, 1, err));
}

bool weld_dump_start(struct weld_dump *dump, uint64_t flags, struct weld_error *err)
{
    struct weld_cursor reply;
    struct weld_opened opened;
    g_autoptr(GString) format = g_string_new(NULL);
    if (!ask(dump, (struct weld_message){WELD_OPEN, flags, .name = dump->name}, &reply, err))
        return false;
    weld_get_opened(&reply, &opened);
    weld_put_format(format, &(struct weld_format){0});
    if (flags & WELD_APPEND && opened.size_bytes > 0)
        dump->old_output = output_as_input(dump, opened.size_bytes, false);
    return weld_send(dump->sink,
                     &(struct weld_message){WELD_START, dump->old_output ? WELD_IN_PLACE : 0,
                                            .payload = weld_bytes_of(format)},
                     err) &&
           (!dump->old_output || mark_provenance(dump, err));
}

/* Fills in the id, parent and name for PATH, and says whether the old output has it. */
static bool find_place(struct weld_dump *dump, const char *path, struct weld_message *place,
                       bool *exists, struct weld_error *err)
{
    g_autofree char *above = g_path_get_dirname(path);
    char *kept = weld_arena_text(&dump->arena, path);
    *place = (struct weld_message){WELD_FIND, g_str_is_ascii(path) ? 0 : WELD_UTF8_NAME,
                                   .name = strrchr(kept, '/') + 1};
    if (!weld_dump_object(dump, above, &place->parent, err))
        return false;
    hid_t file = dump->old_output ? weld_files_get(dump->files, dump->old_output, err) : 0;
    *exists = file > 0 && H5Lexists(file, path, H5P_DEFAULT) > 0;
    place->id = ++dump->last_id;
    g_hash_table_insert(dump->ids, kept, GSIZE_TO_POINTER(place->id));
    return file >= 0;
}

bool weld_dump_object(struct weld_dump *dump, const char *path, uint64_t *id,
                      struct weld_error *err)
{
    struct weld_message place;
    bool exists;
    if ((*id = g_str_equal(path, "/") ? WELD_ROOT_ID
                                      : GPOINTER_TO_SIZE(g_hash_table_lookup(dump->ids, path))))
        return true;
    if (!find_place(dump, path, &place, &exists, err))
        return false;
    *id = place.id;
    place.kind = exists ? WELD_FIND : WELD_GROUP;
    return weld_send(dump->sink, &place, err);
}

static const struct weld_origin *describe(struct weld_dump *dump, struct weld_input *input,
                                          const char *path, struct weld_error *err)
{
    struct weld_dataset *dataset = weld_arena_new(&dump->arena, struct weld_dataset, 1);
    struct weld_origin origin = {.input = input,
                                 .file = input,
                                 .path = path,
                                 .dataset = dataset,
                                 .stored = dataset,
                                 .stored_bytes = 1};
    weld_hid open = weld_files_dataset(dump->files, input, path, false, err);
    return open >= 0 && weld_dataset_describe(open, dataset, &origin.committed, &dump->arena, err)
               ? weld_arena_copy(&dump->arena, &origin, sizeof origin)
               : NULL;
}

static char *form_text(const struct weld_dataset *dataset, uint64_t flags)
{
    int stepped = (flags & WELD_APPEND) != 0 && dataset->rank > 0;
    g_autofree char *type = weld_type_name(dataset->type),
                    *shape = weld_shape_text(dataset->rank - stepped, dataset->dims + stepped);
    return g_strdup_printf("%s %s%s%s", type, shape, stepped ? " in steps" : "",
                           flags & WELD_EXISTING ? ", added" : "");
}

static bool take_old_layout(struct weld_dump *dump, struct weld_target *target,
                            struct weld_error *err)
{
    struct weld_dataset *dataset = &target->blocks.dataset;
    if (!(target->old = describe(dump, dump->old_output, target->blocks.path, err)))
        return false;
    g_autofree char *old = form_text(target->old->stored, target->flags & WELD_APPEND),
                    *own = form_text(dataset, target->flags & WELD_APPEND);
    if (!g_str_equal(old, own))
        return weld_fail(err, "%s: %s: the file has %s, and rank %d puts %s", dump->name,
                         target->blocks.path, old, target->proposer, own);
    *dataset = *target->old->stored;
    target->step = target->flags & WELD_APPEND ? dataset->dims[0]++ : 0;
    if (dataset->layout != H5D_CHUNKED || dataset->chunk_options ||
        dataset->dims[0] > dataset->max[0])
        return weld_fail(err, "%s: %s: puts need it to be chunked, with room for any new step",
                         dump->name, target->blocks.path);
    return weld_codec_can_run(dataset->pipeline, err) ||
           weld_fail_in(err, "%s: %s", dump->name, target->blocks.path);
}

static struct weld_target *add_target(struct weld_dump *dump, const struct weld_message *message,
                                      int rank, struct weld_error *err)
{
    struct weld_message place;
    bool exists;
    if (!find_place(dump, message->name, &place, &exists, err))
        return NULL;
    struct weld_target *target = weld_arena_new(&dump->arena, struct weld_target, 1);
    *target = (struct weld_target){
        place.id,
        message->flags,
        *message->dataset,
        rank,
        .sent_cells = g_hash_table_new(NULL, NULL),
        .open_cells = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .repeats = g_ptr_array_new_with_free_func(weld_fragment_free)};
    weld_output_init(&target->blocks, weld_arena_text(&dump->arena, message->name),
                     message->dataset);
    g_ptr_array_set_size(dump->targets, (gint)place.id + 1);
    dump->targets->pdata[place.id] = target;
    const struct weld_dataset *dataset = place.dataset = &target->blocks.dataset;
    place.kind = exists ? WELD_FIND : WELD_DATASET;
    dump->team.counters.datasets++;
    if ((exists && !take_old_layout(dump, target, err)) || !weld_send(dump->sink, &place, err) ||
        (exists && message->flags & WELD_APPEND &&
         !weld_send(dump->sink,
                    &(struct weld_message){WELD_RESIZE, .id = place.id, .rank = dataset->rank,
                                           .count = dataset->dims},
                    err)))
        return NULL;
    weld_grid_init(&target->grid, dataset->rank, dataset->dims, dataset->chunk);
    return target;
}

struct weld_target *weld_dump_declare(struct weld_dump *dump, const struct weld_message *message,
                                      int rank, struct weld_error *err)
{
    size_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(dump->ids, message->name));
    struct weld_target *target = !id                       ? add_target(dump, message, rank, err)
                                 : id < dump->targets->len ? dump->targets->pdata[id]
                                                           : NULL;
    if (!target) {
        if (id)
            weld_error_set(err, WELD_CAUSE_GIVEN,
                           "%s: %s: rank %d puts a dataset where there is a group", dump->name,
                           message->name, rank);
        return NULL;
    }
    g_autofree char *first = form_text(&target->proposal, target->flags),
                    *own = form_text(message->dataset, message->flags);
    if (!g_str_equal(first, own) || target->proposal.pipeline != message->dataset->pipeline) {
        weld_error_set(err, WELD_CAUSE_GIVEN, "%s: %s: rank %d puts %s, and rank %d %s%s",
                       dump->name, message->name, target->proposer, first, rank, own,
                       g_str_equal(first, own) ? " with other compression" : "");
        return NULL;
    }
    struct weld_cursor in = weld_cursor_on(message->payload);
    struct weld_dataset block = *message->dataset;
    hsize_t start[WELD_MAX_RANK];
    weld_get_uints(&in, start, block.rank);
    weld_get_uints(&in, block.dims, block.rank);
    weld_output_add_memory(&dump->arena, &target->blocks, &block, NULL, start);
    return target;
}

static bool check_cover(struct weld_dump *dump, struct weld_target *target, struct weld_error *err)
{
    struct weld_output put = target->blocks;
    hsize_t place[WELD_MAX_RANK];
    int stepped = (target->flags & WELD_APPEND) != 0;
    put.dataset = target->proposal;
    if (target->flags & WELD_EXISTING || !weld_output_find_hole(&put, place))
        return true;
    g_autofree char *where = weld_shape_text(put.dataset.rank - stepped, place + stepped);
    return weld_fail(err, "%s: %s: the blocks leave a gap at %s, counted from 0 in C's order",
                     dump->name, put.path, where);
}

bool weld_dump_commit(struct weld_dump *dump, uint64_t *output_bytes, struct weld_error *err)
{
    struct weld_cursor reply;
    struct weld_counters counters;
    struct weld_target **targets = (struct weld_target **)dump->targets->pdata;
    for (guint i = 0; i < dump->targets->len; i++)
        if (targets[i] &&
            !(check_cover(dump, targets[i], err) && weld_cells_finish(dump, targets[i], err)))
            return false;
    if (!weld_send(dump->sink, &(struct weld_message){.kind = WELD_JOIN}, err) ||
        !ask(dump, (struct weld_message){.kind = WELD_SEAL}, &reply, err))
        return false;
    struct weld_input *result = output_as_input(dump, *output_bytes = weld_get_uint(&reply), true);
    for (guint i = 0; i < dump->targets->len; i++) {
        if (!targets[i] || targets[i]->repeats->len == 0)
            continue;
        const struct weld_origin *actual = describe(dump, result, targets[i]->blocks.path, err);
        if (!actual || !weld_cells_check(dump, targets[i], actual, err))
            return false;
    }
    if (!ask(dump, (struct weld_message){.kind = WELD_COMMIT}, &reply, err))
        return false;
    weld_get_counters(&reply, &counters);
    weld_counters_add(&dump->team.counters, &counters);
    return true;
}
