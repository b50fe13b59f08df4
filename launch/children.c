/* A job whose workers are all children of this process. */
#include "launch/supervisor.h"
#include "proto/transport/address.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

bool weld_channel_pair(struct weld_channel *a, struct weld_channel *b, struct weld_error *err)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        return weld_fail_errno(err, "connect workers (see -j)");
    weld_socket_tune(fds[0]);
    weld_socket_tune(fds[1]);
    *a = (struct weld_channel){.fd = fds[0]};
    *b = (struct weld_channel){.fd = fds[1]};
    return true;
}

void weld_worker_stop(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

static struct weld_channel *new_channels(int count)
{
    struct weld_channel *channels = g_new(struct weld_channel, MAX(count, 1));
    for (int i = 0; i < count; i++)
        channels[i] = (struct weld_channel){.fd = -1};
    return channels;
}

/* The readers start first, so that each writer finds its ends of their sockets in SERVED. */
static bool start(struct weld_supervisor *supervisor, struct weld_worker worker,
                  struct weld_channel *served, int served_count, pid_t *pid)
{
    struct weld_layout layout = worker.layout;
    g_autoptr(GArray) mine = g_array_new(false, false, sizeof *served);
    bool writes = worker.index < layout.writers;
    for (int i = worker.index; writes && i < served_count; i += layout.writers)
        g_array_append_val(mine, served[i]);
    worker.readers = (struct weld_channel *)mine->data;
    worker.reader_count = (int)mine->len;
    worker.hub = worker.writer = (struct weld_channel){.fd = -1};
    bool ok =
        weld_channel_pair(&worker.hub, &supervisor->workers[worker.index], &supervisor->err) &&
        (writes || served_count == 0 ||
         weld_channel_pair(&worker.writer, &served[worker.index - layout.writers],
                           &supervisor->err)) &&
        ((*pid = weld_worker_start(&worker)) > 0 ||
         weld_fail_errno(&supervisor->err, "start a worker (see -j)"));
    weld_channel_close(&worker.hub);
    weld_channel_close(&worker.writer);
    return ok;
}

void weld_supervise_children(struct weld_supervisor *supervisor, struct weld_worker like,
                             struct weld_channel *readers, int reader_count)
{
    struct weld_layout layout = like.layout = supervisor->layout;
    if (!readers && !layout.both && layout.writers > 0)
        reader_count = layout.readers;
    g_autofree struct weld_channel *own = new_channels(reader_count),
                                   *workers = new_channels(layout.workers);
    g_autofree pid_t *pids = g_new0(pid_t, layout.workers);
    readers = readers ? readers : own;
    supervisor->workers = workers;
    void *shared = mmap(NULL, sizeof *like.end_of_file, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    like.end_of_file = shared == MAP_FAILED ? NULL : shared;
    for (like.index = layout.workers - 1; like.index >= 0 && !supervisor->failed; like.index--)
        supervisor->failed = !start(supervisor, like, readers, reader_count, &pids[like.index]);
    for (int i = 0; i < reader_count; i++)
        weld_channel_close(&readers[i]);
    weld_supervisor_run(supervisor);
    for (int i = 0; i < layout.workers; i++)
        if (pids[i] > 0)
            kill(pids[i], SIGKILL);
    for (int i = 0; i < layout.workers; i++) {
        weld_worker_stop(pids[i]);
        weld_channel_close(&workers[i]);
    }
    supervisor->workers = NULL;
}
