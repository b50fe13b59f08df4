/* A writer's life: claim the output, build, join, seal, commit. */
#include "server/writer.h"
#include "proto/base/io.h"
#include "server/claim.h"
#include "server/content.h"
#include "server/handover.h"
#include <errno.h>
#include <fcntl.h>

enum phase { IDLE = 1, CLAIMED = 2, BUILDING = 4, JOINED = 8, SEALED = 16, DONE = 32, FAILED = 64 };
enum { OPEN = BUILDING | JOINED, ALIVE = FAILED - 1, MOST_READ_BYTES = 64 << 20 };

struct seat {
    struct weld_sink sink;
    struct weld_writer *writer;
    bool leader, finished;
};

struct weld_writer {
    struct weld_team *team;
    const char *root;
    enum phase phase;
    char *name;
    struct seat *seats;
    int unfinished;
    struct weld_objects objects;
    struct weld_claim claim; /* the first writer's */
    int old_fd, new_fd;      /* a further writer's */
    bool on_another_host;
    GString *parked;
};

typedef bool step_fn(struct seat *seat, const struct weld_message *message, GString *reply,
                     struct weld_error *err);

static bool post_path(struct weld_writer *writer, uint64_t box, const char *path,
                      struct weld_error *err)
{
    g_autoptr(GString) post = g_string_new(NULL);
    weld_put_text(post, path);
    weld_put_text(post, writer->name);
    weld_put_text(post, g_get_host_name());
    return writer->team->size == 1 || weld_team_post(writer->team, box, weld_bytes_of(post), err);
}

/* A further writer opens a file that the first has named, once. */
static bool open_posted(struct weld_writer *writer, uint64_t box, int access, int *fd,
                        struct weld_error *err)
{
    if (*fd >= 0)
        return true;
    g_autoptr(GPtrArray) post = weld_team_collect(writer->team, box, 1, 0, err);
    if (!post)
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_in(post->pdata[0]));
    const char *path = weld_get_text(&in);
    g_free(writer->name);
    writer->name = g_strdup(weld_get_text(&in));
    writer->on_another_host = !g_str_equal(weld_get_text(&in), g_get_host_name());
    return (*fd = open(path, access | O_CLOEXEC | O_NOFOLLOW)) >= 0 ||
           weld_fail_errno(err, "open it on %s, where a writer runs (see --writers)",
                           g_get_host_name());
}

static bool claim(struct seat *seat, const struct weld_message *message, GString *reply,
                  struct weld_error *err)
{
    struct weld_writer *writer = seat->writer;
    writer->name = g_strdup(message->name);
    g_autofree char *path = weld_claim_resolve(writer->root, message->name, err);
    if (!path || !weld_claim_take(&writer->claim, path, message->flags, writer->root != NULL, err))
        return false;
    writer->phase = CLAIMED;
    weld_put_opened(reply, &writer->claim.opened);
    return post_path(writer, WELD_BOX_OUTPUT, path, err);
}

static int begin(struct weld_writer *writer, const struct weld_message *message, bool alone,
                 struct weld_error *err)
{
    struct weld_claim *held = &writer->claim;
    bool in_place = message->flags & WELD_IN_PLACE;
    if (writer->phase != CLAIMED || held->flags & WELD_LOOK || (alone && writer->team->size > 1) ||
        (in_place && !(held->opened.exists && held->flags & WELD_APPEND))) {
        weld_error_set(err, WELD_CAUSE_GIVEN, "the output was not opened for this");
        return -1;
    }
    if (message->number <= held->opened.free_bytes)
        return weld_claim_begin(held, in_place, err);
    g_autofree char *needed = g_format_size_full(message->number, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *left = g_format_size_full(held->opened.free_bytes, G_FORMAT_SIZE_IEC_UNITS);
    weld_error_set(err, WELD_CAUSE_GIVEN, "needs about %s, and %s is free: %s", needed, left,
                   g_strerror(ENOSPC));
    return -1;
}

static bool start(struct seat *seat, const struct weld_message *message,
                  GString *reply [[maybe_unused]], struct weld_error *err)
{
    struct weld_writer *writer = seat->writer;
    bool first = writer->team->rank == 0, in_place = message->flags & WELD_IN_PLACE;
    if (!seat->leader && (first || writer->phase == BUILDING))
        return true;
    struct weld_format format;
    struct weld_cursor in = weld_cursor_on(message->payload);
    weld_get_format(&in, &format);
    if (in.bad)
        return weld_fail(err, "malformed message");
    int fd = first ? begin(writer, message, in_place || format.keep_free_space, err)
             : open_posted(writer, WELD_BOX_START, O_RDWR, &writer->new_fd, err) ? writer->new_fd
                                                                                 : -1;
    if (fd < 0)
        return false;
    weld_store_init(&writer->objects.driver.store, fd, writer->team,
                    first && in_place ? &writer->claim.redo : NULL, &format);
    writer->phase = BUILDING;
    return weld_objects_open(&writer->objects, &format, err) &&
           (!first || post_path(writer, WELD_BOX_START, writer->claim.temporary_path, err));
}

static bool flush(struct seat *seat [[maybe_unused]],
                  const struct weld_message *message [[maybe_unused]],
                  GString *reply [[maybe_unused]], struct weld_error *err [[maybe_unused]])
{
    return true;
}

static bool finish(struct seat *seat, const struct weld_message *message [[maybe_unused]],
                   GString *reply, struct weld_error *err)
{
    struct weld_writer *writer = seat->writer;
    if (seat->leader || seat->finished)
        return weld_fail(err, "a reader finished out of turn");
    seat->finished = true;
    if (--writer->unfinished > 0 || writer->team->rank == 0) {
        weld_put_counters(reply, &(struct weld_counters){0});
        return true;
    }
    writer->phase = DONE;
    /* On one host the first writer's sync covers everyone's writes. */
    if (!weld_handover_give(&writer->objects, writer->parked, writer->on_another_host, err))
        return false;
    weld_put_counters(reply, &writer->team->counters);
    return true;
}

static bool join(struct seat *seat, const struct weld_message *message [[maybe_unused]],
                 GString *reply [[maybe_unused]], struct weld_error *err)
{
    seat->writer->phase = JOINED;
    return seat->writer->unfinished == 1 ? weld_handover_take(&seat->writer->objects, err)
                                         : weld_fail(err, "a reader has not finished");
}

static bool user_block(struct seat *seat, const struct weld_message *message,
                       GString *reply [[maybe_unused]], struct weld_error *err)
{
    struct weld_store *store = &seat->writer->objects.driver.store;
    if (store->redo || message->payload.size > store->user_block_bytes)
        return weld_fail(err, "the user block does not fit");
    weld_store_write(store, message->payload.data, message->payload.size, 0);
    return true;
}

static bool unnamed(struct seat *seat, const struct weld_message *message, GString *reply,
                    struct weld_error *err)
{
    uint64_t address = message->number;
    bool ok = weld_content_unnamed(&seat->writer->objects, message->payload, &address, err);
    weld_put_uint(reply, address);
    return ok;
}

static bool seal(struct seat *seat, const struct weld_message *message [[maybe_unused]],
                 GString *reply, struct weld_error *err)
{
    seat->writer->phase = SEALED;
    bool ok = weld_objects_close(&seat->writer->objects, true, err);
    weld_put_uint(reply, seat->writer->objects.driver.store.end);
    return ok;
}

static bool read_bytes(struct seat *seat, const struct weld_message *message, GString *reply,
                       struct weld_error *err)
{
    struct weld_writer *writer = seat->writer;
    bool first = writer->team->rank == 0, sealed = message->flags & WELD_SEALED;
    if (message->other > MOST_READ_BYTES || message->number > INT64_MAX / 2 ||
        (first && (sealed ? writer->phase != SEALED : writer->phase == IDLE)))
        return weld_fail(err, "a read is too large, or comes too early");
    if (!first && !sealed && !open_posted(writer, WELD_BOX_OUTPUT, O_RDONLY, &writer->old_fd, err))
        return false;
    size_t at = reply->len;
    g_string_set_size(reply, at + message->other);
    if (first && sealed) {
        weld_store_read(&writer->objects.driver.store, reply->str + at, message->other,
                        message->number);
        return true;
    }
    int fd = first ? writer->claim.old_fd : sealed ? writer->new_fd : writer->old_fd;
    ssize_t got = weld_read_at(fd, reply->str + at, message->other, message->number);
    g_string_truncate(reply, at + MAX(got, 0));
    return got >= 0 || weld_fail_errno(err, "read");
}

static bool commit(struct seat *seat, const struct weld_message *message [[maybe_unused]],
                   GString *reply, struct weld_error *err)
{
    struct weld_writer *writer = seat->writer;
    uint64_t started_ns = weld_now_ns();
    writer->phase = DONE;
    if (!weld_team_hold_signals(writer->team, err) ||
        !weld_claim_commit(&writer->claim, writer->objects.driver.store.end, err))
        return false;
    weld_claim_release(&writer->claim);
    writer->team->counters.disk_ns += weld_now_ns() - started_ns;
    writer->team->counters.writer_work_ns += weld_now_ns() - started_ns;
    weld_put_counters(reply, &writer->team->counters);
    return true;
}

static const struct {
    unsigned phases;
    weld_apply_fn *change;
    step_fn *step;
} handlers[WELD_KIND_COUNT] = {
    [WELD_OPEN] = {IDLE, .step = claim},
    [WELD_START] = {IDLE | CLAIMED | BUILDING, .step = start},
    [WELD_GROUP] = {OPEN, weld_apply_group, NULL},
    [WELD_TYPE] = {OPEN, weld_apply_type, NULL},
    [WELD_DATASET] = {OPEN, weld_apply_dataset, NULL},
    [WELD_FIND] = {OPEN, weld_apply_find, NULL},
    [WELD_ATTRIBUTE] = {OPEN, weld_apply_attribute, NULL},
    [WELD_DROP_ATTRIBUTE] = {OPEN, weld_apply_drop_attribute, NULL},
    [WELD_COMMENT] = {OPEN, weld_apply_comment, NULL},
    [WELD_RESIZE] = {OPEN, weld_apply_resize, NULL},
    [WELD_CHUNK] = {OPEN, weld_apply_chunk, NULL},
    [WELD_BLOCK] = {OPEN, weld_apply_block, NULL},
    [WELD_VALUES] = {OPEN, weld_apply_values, NULL},
    [WELD_LINK_HARD] = {OPEN, weld_apply_link, NULL},
    [WELD_LINK_SOFT] = {OPEN, weld_apply_link, NULL},
    [WELD_LINK_EXTERNAL] = {OPEN, weld_apply_link, NULL},
    [WELD_LINK_USER] = {OPEN, weld_apply_link, NULL},
    [WELD_UNLINK] = {OPEN, weld_apply_link, NULL},
    [WELD_CLOSE] = {OPEN, weld_apply_close, NULL},
    [WELD_FLUSH] = {ALIVE, .step = flush},
    [WELD_FINISH] = {BUILDING, .step = finish},
    [WELD_JOIN] = {BUILDING, .step = join},
    [WELD_USER_BLOCK] = {OPEN, .step = user_block},
    [WELD_UNNAMED] = {OPEN, .step = unnamed},
    [WELD_SEAL] = {JOINED, .step = seal},
    [WELD_READ] = {ALIVE, .step = read_bytes},
    [WELD_COMMIT] = {SEALED, .step = commit},
};

static bool dispatch(struct seat *seat, const struct weld_message *message, GString *reply,
                     struct weld_error *err)
{
    struct weld_writer *writer = seat->writer;
    enum weld_kind kind = message->kind;
    if (!(handlers[kind].phases & writer->phase) || (weld_kind_is_leaders(kind) && !seat->leader) ||
        (handlers[kind].change && seat->finished))
        return weld_fail(err, "the message \"%s\" came out of turn", weld_kind_name(kind));
    if (!handlers[kind].change) {
        g_autoptr(GString) unwanted = reply ? NULL : g_string_new(NULL);
        return handlers[kind].step(seat, message, reply ? reply : unwanted, err);
    }
    bool shared = message->flags & WELD_SHARED;
    if (shared && writer->team->rank > 0 && (kind == WELD_CHUNK || kind == WELD_BLOCK))
        return weld_handover_park(&writer->objects, message, writer->parked, err);
    return handlers[kind].change(&writer->objects, message, err) &&
           (!shared || kind != WELD_DATASET ||
            weld_handover_share(&writer->objects, message->id, err));
}

/* The disk's failure is the cause of whatever else went wrong. */
static bool conclude(struct weld_writer *writer, bool ok, uint64_t started_ns,
                     struct weld_error *err)
{
    writer->team->counters.writer_work_ns += weld_now_ns() - started_ns;
    int failure = writer->objects.driver.store.failure;
    if (ok && !failure)
        return true;
    writer->phase = FAILED;
    if (failure)
        weld_error_set(err, WELD_CAUSE_GIVEN, "write: %s", g_strerror(failure));
    return writer->name ? weld_fail_in(err, "%s", writer->name) : false;
}

static bool apply(struct weld_sink *sink, const struct weld_message *message, GString *reply,
                  struct weld_error *err)
{
    struct seat *seat = (struct seat *)sink;
    uint64_t started_ns = weld_now_ns();
    return conclude(seat->writer, dispatch(seat, message, reply, err), started_ns, err);
}

static bool copy_tree(struct weld_sink *sink, hid_t from, const char *from_name,
                      const struct weld_message *place, bool *copied, struct weld_error *err)
{
    struct weld_writer *writer = ((struct seat *)sink)->writer;
    uint64_t started_ns = weld_now_ns();
    /* Another program's file may have other sizes of address, or shared messages. */
    *copied = !writer->objects.driver.store.redo;
    if (!*copied)
        return true;
    /* H5Ocopy fails on a damaged input too, which is not the output's fault. */
    bool ok = weld_apply_copy(&writer->objects, from, from_name, place, err);
    return conclude(writer, true, started_ns, err) && ok;
}

static void close_nothing(struct weld_sink *sink [[maybe_unused]])
{
}

struct weld_writer *weld_writer_open(struct weld_team *team, int readers, const char *root)
{
    struct weld_writer *writer = g_new(struct weld_writer, 1);
    *writer = (struct weld_writer){.team = team,
                                   .root = root,
                                   .phase = IDLE,
                                   .seats = g_new(struct seat, readers),
                                   .unfinished = readers,
                                   .objects.confined = root != NULL,
                                   .old_fd = -1,
                                   .new_fd = -1,
                                   .parked = g_string_new(NULL)};
    for (int i = 0; i < readers; i++)
        writer->seats[i] = (struct seat){.sink = {apply, copy_tree, close_nothing},
                                         .writer = writer,
                                         .leader = team->rank == 0 && i == 0};
    return writer;
}

struct weld_sink *weld_writer_sink(struct weld_writer *writer, int reader)
{
    return &writer->seats[reader].sink;
}

void weld_writer_close(struct weld_writer *writer)
{
    struct weld_error ignored;
    weld_objects_close(&writer->objects, false, &ignored);
    weld_store_fini(&writer->objects.driver.store);
    weld_claim_release(&writer->claim);
    weld_fd_close(&writer->old_fd);
    weld_fd_close(&writer->new_fd);
    g_string_free(writer->parked, true);
    g_free(writer->seats);
    g_free(writer->name);
    g_free(writer);
}
