/* The gatherer: takes the ranks' messages, and answers a commit once all have asked for it. */
#include "client/library/gather.h"
#include "client/library/dump.h"
#include "client/report.h"

struct seat {
    struct weld_sink sink;
    struct weld_gatherer *gatherer;
    const struct weld_target *declared;
    const char *object;
};

struct setting {
    const char *object;
    const struct weld_attribute *attribute;
    int rank;
};

struct weld_gatherer {
    struct weld_outlet *outlet;
    uint64_t buffer_bytes, started_ns;
    struct seat *seats;
    int ranks, waiting, gone;
    bool open, failed, decided;
    struct weld_dump dump;
    GHashTable *settings; /* "object@name" -> struct setting */
    GPtrArray *settings_in_order;
    struct weld_error err;
    GString *verdict;
};

static int rank_of(const struct seat *seat)
{
    return (int)(seat - seat->gatherer->seats);
}

static bool open_dump(struct weld_gatherer *gatherer, const struct weld_message *message,
                      struct weld_error *err)
{
    struct weld_dump *dump = &gatherer->dump;
    if (gatherer->open)
        return g_str_equal(dump->name, message->name) ||
               weld_fail(err, "%s: another rank writes this dump to %s", dump->name, message->name);
    gatherer->open = true;
    gatherer->started_ns = weld_now_ns();
    weld_dump_init(dump, message->name, gatherer->buffer_bytes);
    return (dump->sink = gatherer->outlet->open(gatherer->outlet, dump->name, &dump->team, err)) &&
           weld_dump_start(dump, message->flags, err);
}

static void end_dump(struct weld_gatherer *gatherer)
{
    if (!gatherer->open)
        return;
    weld_assembler_lend(gatherer->dump.assembler, NULL, 0);
    if (gatherer->dump.sink)
        gatherer->outlet->close(gatherer->outlet, gatherer->failed ? &gatherer->err : NULL);
    g_hash_table_remove_all(gatherer->settings);
    g_ptr_array_set_size(gatherer->settings_in_order, 0);
    weld_dump_fini(&gatherer->dump);
    gatherer->open = false;
}

/* Attributes wait for the commit: their dataset may be another rank's to put. */
static bool note_attribute(struct seat *seat, const struct weld_attribute *given,
                           struct weld_error *err)
{
    struct weld_gatherer *gatherer = seat->gatherer;
    struct weld_arena *arena = &gatherer->dump.arena;
    char *key = weld_arena_printf(arena, "%s@%s", seat->object, given->name);
    struct setting *setting = g_hash_table_lookup(gatherer->settings, key);
    if (setting && setting->rank != rank_of(seat) &&
        !weld_attributes_equal(setting->attribute, given))
        return weld_fail(err, "%s: %s: ranks %d and %d set different values", gatherer->dump.name,
                         key, setting->rank, rank_of(seat));
    if (!setting) {
        g_hash_table_insert(gatherer->settings, key,
                            setting = weld_arena_new(arena, struct setting, 1));
        g_ptr_array_add(gatherer->settings_in_order, setting);
    }
    *setting =
        (struct setting){seat->object,
                         weld_attribute_from_live(arena, given->name, given->type, given->rank,
                                                  given->dims, given->value.data),
                         rank_of(seat)};
    return true;
}

static bool commit(struct weld_gatherer *gatherer, GString *report, struct weld_error *err)
{
    struct weld_dump *dump = &gatherer->dump;
    if (gatherer->gone > 0)
        return weld_fail(err, "%s: a rank has closed the file without committing", dump->name);
    for (guint i = 0; i < gatherer->settings_in_order->len; i++) {
        const struct setting *setting = gatherer->settings_in_order->pdata[i];
        struct weld_message message = {WELD_ATTRIBUTE, WELD_REPLACE,
                                       .attribute = setting->attribute};
        if (!weld_dump_object(dump, setting->object, &message.id, err) ||
            !weld_send(dump->sink, &message, err))
            return false;
    }
    struct weld_figures figures = {.readers = gatherer->ranks, .writers = 1, .streamed = true};
    weld_outcome_init(&figures.outcome);
    bool ok = weld_dump_commit(dump, &figures.outcome.output_bytes, err);
    figures.counters = dump->team.counters;
    figures.seconds = (double)(weld_now_ns() - gatherer->started_ns) / 1e9;
    g_autofree char *json = weld_report_json(&figures);
    weld_put_text(report, json);
    weld_outcome_fini(&figures.outcome);
    return ok;
}

static void decide_if_all_are_in(struct weld_gatherer *gatherer)
{
    if (gatherer->waiting == 0 || gatherer->waiting + gatherer->gone < gatherer->ranks)
        return;
    g_autoptr(GString) report = g_string_new(NULL);
    gatherer->failed = gatherer->failed || !commit(gatherer, report, &gatherer->err);
    weld_put_text(g_string_truncate(gatherer->verdict, 0),
                  gatherer->failed ? gatherer->err.message : NULL);
    weld_put_raw(gatherer->verdict, weld_bytes_of(report));
    end_dump(gatherer);
    gatherer->failed = false;
    gatherer->waiting = 0;
    gatherer->decided = true;
}

static bool take(struct seat *seat, const struct weld_message *message, struct weld_error *err)
{
    struct weld_dump *dump = &seat->gatherer->dump;
    struct weld_cursor in = weld_cursor_on(message->payload);
    struct weld_counters counters;
    switch (message->kind) {
    case WELD_OPEN:
        return open_dump(seat->gatherer, message, err);
    case WELD_DATASET:
        return (seat->declared = weld_dump_declare(dump, message, rank_of(seat), err)) != NULL;
    case WELD_CHUNK:
    case WELD_VALUES:
        return weld_cells_take(dump, dump->targets->pdata[message->id], message, rank_of(seat),
                               err);
    case WELD_FIND:
        seat->object = weld_arena_text(&dump->arena, message->name);
        return true;
    case WELD_ATTRIBUTE:
        return note_attribute(seat, message->attribute, err);
    case WELD_UNNAMED:
        weld_get_counters(&in, &counters);
        weld_counters_add(&dump->team.counters, &counters);
        return true;
    case WELD_COMMENT:
        return weld_fail(err, "%s, on rank %d", message->text, rank_of(seat));
    default:
        return true;
    }
}

static bool apply(struct weld_sink *sink, const struct weld_message *message, GString *reply,
                  struct weld_error *err [[maybe_unused]])
{
    struct seat *seat = (struct seat *)sink;
    struct weld_gatherer *gatherer = seat->gatherer;
    gatherer->decided = false;
    gatherer->failed = gatherer->failed || !take(seat, message, &gatherer->err);
    if (message->kind == WELD_COMMIT) {
        gatherer->waiting++;
        decide_if_all_are_in(gatherer);
        weld_put_raw(reply,
                     gatherer->decided ? weld_bytes_of(gatherer->verdict) : (struct weld_bytes){0});
    } else if (reply && weld_kind_has_reply(message->kind)) {
        weld_put_text(reply, gatherer->failed ? gatherer->err.message : NULL);
    }
    if (message->kind == WELD_FLUSH && !gatherer->failed) {
        weld_put_uint(reply, seat->declared->id);
        weld_put_uint(reply, seat->declared->step);
        weld_put_dataset(reply, &seat->declared->blocks.dataset);
    }
    return true;
}

static void leave(struct weld_sink *sink)
{
    struct weld_gatherer *gatherer = ((struct seat *)sink)->gatherer;
    gatherer->gone++;
    gatherer->decided = false;
    decide_if_all_are_in(gatherer);
}

struct weld_gatherer *weld_gatherer_open(struct weld_outlet *outlet, int ranks,
                                         uint64_t buffer_bytes)
{
    struct weld_gatherer *gatherer = g_new(struct weld_gatherer, 1);
    *gatherer = (struct weld_gatherer){.outlet = outlet,
                                       .buffer_bytes = buffer_bytes,
                                       .seats = g_new(struct seat, ranks),
                                       .ranks = ranks,
                                       .settings = g_hash_table_new(g_str_hash, g_str_equal),
                                       .settings_in_order = g_ptr_array_new(),
                                       .verdict = g_string_new(NULL)};
    for (int i = 0; i < ranks; i++)
        gatherer->seats[i] =
            (struct seat){.sink = {.apply = apply, .close = leave}, .gatherer = gatherer};
    return gatherer;
}

struct weld_sink *weld_gatherer_sink(struct weld_gatherer *gatherer, int rank)
{
    return &gatherer->seats[rank].sink;
}

const GString *weld_gatherer_verdict(const struct weld_gatherer *gatherer)
{
    return gatherer->decided ? gatherer->verdict : NULL;
}

void weld_gatherer_close(struct weld_gatherer *gatherer)
{
    gatherer->failed = !weld_fail(&gatherer->err, "the program closed the file without committing");
    end_dump(gatherer);
    g_hash_table_unref(gatherer->settings);
    g_ptr_array_unref(gatherer->settings_in_order);
    g_string_free(gatherer->verdict, true);
    g_free(gatherer->seats);
    g_free(gatherer);
}
