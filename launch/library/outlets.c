/* The library's ways to a writer. */
#include "launch/library/outlets.h"
#include "launch/control.h"
#include "proto/transport/stream.h"
#include "server/writer.h"
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

struct here {
    struct weld_outlet outlet;
    struct weld_team team;
    struct weld_writer *writer;
};

static struct weld_sink *open_here(struct weld_outlet *outlet, const char *name [[maybe_unused]],
                                   struct weld_team *team [[maybe_unused]],
                                   struct weld_error *err [[maybe_unused]])
{
    struct here *here = (struct here *)outlet;
    here->team = (struct weld_team){.size = 1, .of_writers = true};
    here->writer = weld_writer_open(&here->team, 1, NULL);
    return weld_writer_sink(here->writer, 0);
}

static void close_here(struct weld_outlet *outlet,
                       const struct weld_error *failure [[maybe_unused]])
{
    weld_writer_close(((struct here *)outlet)->writer);
}

struct weld_outlet *weld_outlet_here(void)
{
    return g_memdup2(&(struct here){.outlet = {open_here, close_here}}, sizeof(struct here));
}

struct remote {
    struct weld_outlet outlet;
    char address[PATH_MAX], key_file[PATH_MAX];
    struct weld_control control;
    struct weld_channel channel;
    struct weld_sink sink, *stream;
    GThread *heart;
    int stop_fd;
    atomic_bool ended; /* by the daemon, for the reason in `cause` */
    struct weld_error cause;
};

enum { BEAT_MS = 200 };

/* The program may compute for long between puts, and the daemon must not take that for a stall. */
static void *beat(void *context)
{
    struct remote *remote = context;
    while (!remote->ended &&
           poll(&(struct pollfd){.fd = remote->stop_fd, .events = POLLIN}, 1, BEAT_MS) <= 0)
        remote->ended = !weld_control_step(&remote->control, "putting", &(struct weld_counters){0},
                                           true, &remote->cause);
    if (remote->ended)
        shutdown(remote->channel.fd, SHUT_RDWR);
    return NULL;
}

/* The daemon gives its reason on the control connection, a moment after the writer has gone. */
static bool apply(struct weld_sink *sink, const struct weld_message *message, GString *reply,
                  struct weld_error *err)
{
    struct remote *remote = (struct remote *)((char *)sink - offsetof(struct remote, sink));
    if (remote->stream->apply(remote->stream, message, reply, err))
        return true;
    for (int waits = 0; err->status == WELD_LOST && !remote->ended && waits < 10; waits++)
        g_usleep(BEAT_MS * G_TIME_SPAN_MILLISECOND);
    if (remote->ended && remote->cause.status != WELD_LOST)
        *err = remote->cause;
    return false;
}

static struct weld_sink *open_remote(struct weld_outlet *outlet, const char *name,
                                     struct weld_team *team, struct weld_error *err)
{
    struct remote *remote = (struct remote *)outlet;
    const char *key_file = *remote->key_file ? remote->key_file : NULL;
    g_autofree char *job = g_uuid_string_random();
    if (!weld_control_open(&remote->control, remote->address, key_file,
                           &(struct weld_hello){job, name, 1, -1, true}, err))
        return NULL;
    if (!weld_hello_connect(remote->address, key_file, &(struct weld_hello){job, name, 1, 0, true},
                            &remote->channel, err)) {
        weld_channel_close(&remote->channel);
        weld_control_close(&remote->control, err);
        return NULL;
    }
    remote->ended = false;
    remote->stop_fd = eventfd(0, EFD_CLOEXEC);
    remote->stream = weld_stream_open(&remote->channel, team, remote->address);
    remote->heart = g_thread_new("h5weld", beat, remote);
    return &remote->sink;
}

static void close_remote(struct weld_outlet *outlet, const struct weld_error *failure)
{
    struct remote *remote = (struct remote *)outlet;
    eventfd_write(remote->stop_fd, 1);
    g_thread_join(remote->heart);
    close(remote->stop_fd);
    remote->stream->close(remote->stream);
    weld_control_close(&remote->control, failure);
    weld_channel_close(&remote->channel);
}

struct weld_outlet *weld_outlet_daemon(const char *address, const char *key_file)
{
    struct remote *remote = g_new0(struct remote, 1);
    remote->outlet = (struct weld_outlet){open_remote, close_remote};
    remote->sink.apply = apply;
    g_strlcpy(remote->address, address, sizeof remote->address);
    g_strlcpy(remote->key_file, key_file ? key_file : "", sizeof remote->key_file);
    return &remote->outlet;
}
