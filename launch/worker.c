/* A worker's life. */
#include "launch/worker.h"
#include "launch/guard.h"
#include "proto/transport/hello.h"
#include "proto/transport/stream.h"
#include "server/writer.h"
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_CREDIT_BYTES = 8 << 20 };

struct weld_layout weld_layout_of(int workers, int writers, const struct weld_launch *launch)
{
    if (launch->to)
        return (struct weld_layout){workers, workers, 0, false};
    if (workers == 1 || (!launch->one_writer && (writers == 0 || writers >= workers)))
        return (struct weld_layout){workers, workers, workers, true};
    writers = launch->one_writer ? 1 : MIN(writers, workers / 2);
    return (struct weld_layout){workers, workers - writers, writers, false};
}

static bool serve_frame(struct weld_worker *worker, struct weld_writer *writer, int reader,
                        struct weld_frame *frame, struct pollfd *watched, struct weld_error *err)
{
    struct weld_channel *channel = &worker->readers[reader];
    if (!weld_channel_receive(channel, frame))
        return errno == EMSGSIZE ? weld_fail(err, "a frame is over the size limit")
                                 : weld_fail_lost(err, "lost a reader");
    if (frame->type == WELD_FRAME_BYE) {
        watched->fd = -1;
        return true;
    }
    uint64_t credit = worker->credit_bytes ? *worker->credit_bytes : MOST_CREDIT_BYTES;
    return weld_stream_serve(channel, frame, weld_writer_sink(writer, reader),
                             MIN(credit, MOST_CREDIT_BYTES), err);
}

static bool serve_readers(struct weld_worker *worker, struct weld_team *team,
                          struct weld_writer *writer, struct weld_error *err)
{
    g_auto(weld_frame) frame = {0};
    g_autofree struct pollfd *watched = g_new(struct pollfd, worker->reader_count);
    for (int i = 0; i < worker->reader_count; i++)
        watched[i] = (struct pollfd){.fd = worker->readers[i].fd, .events = POLLIN};
    for (int present = worker->reader_count; present > 0;) {
        uint64_t started_ns = weld_now_ns();
        int ready = poll(watched, worker->reader_count, -1);
        team->counters.writer_wait_ns += weld_now_ns() - started_ns;
        for (int i = 0; ready > 0 && i < worker->reader_count; i++) {
            if (!watched[i].revents)
                continue;
            if (!serve_frame(worker, writer, i, &frame, &watched[i], err))
                return false;
            present -= watched[i].fd < 0;
        }
    }
    return true;
}

static bool read_job(struct weld_worker *worker, struct weld_writer *writer, GString *result,
                     struct weld_error *err)
{
    const struct weld_launch *launch = worker->launch;
    const struct weld_layout *layout = &worker->layout;
    struct weld_team team = {.rank = worker->index - (layout->workers - layout->readers),
                             .size = layout->readers,
                             .buffer_bytes = worker->buffer_bytes,
                             .hub = &worker->hub};
    g_autoptr(GPtrArray) posts = weld_team_collect(&team, WELD_BOX_BRIEF, 1, team.size, err);
    if (!posts)
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_in(posts->pdata[0]));
    struct weld_hello hello = {weld_get_text(&in), launch->output, team.size, team.rank,
                               launch->one_writer};
    if (launch->to &&
        !weld_hello_connect(launch->to, launch->key_file, &hello, &worker->writer, err))
        return false;
    struct weld_sink *sink =
        writer ? weld_writer_sink(writer, 0) : weld_stream_open(&worker->writer, &team, launch->to);
    if (!launch->read(launch->context, weld_get_raw(&in, in.size - in.at), &team, sink, result,
                      err))
        return false;
    sink->close(sink);
    return true;
}

/* After a failure nothing is closed: HDF5 may be in any state, and the parent cleans up. */
static bool work(struct weld_worker *worker, GString *result, struct weld_error *err)
{
    const struct weld_layout *layout = &worker->layout;
    if (worker->index >= layout->writers)
        return read_job(worker, NULL, result, err);
    struct weld_team team = {.rank = worker->index,
                             .size = layout->writers,
                             .of_writers = true,
                             .hub = &worker->hub,
                             .first_counter = worker->end_of_file};
    struct weld_writer *writer =
        weld_writer_open(&team, layout->both ? 1 : worker->reader_count, worker->root);
    if (!(layout->both ? read_job(worker, writer, result, err)
                       : serve_readers(worker, &team, writer, err)))
        return false;
    weld_writer_close(writer);
    return true;
}

static gint rising(gconstpointer a, gconstpointer b)
{
    return *(const int *)a - *(const int *)b;
}

void weld_child_detach(const GArray *kept_fds, int death_signal)
{
    prctl(PR_SET_PDEATHSIG, death_signal);
    g_autoptr(GArray) kept = g_array_copy((GArray *)kept_fds);
    g_array_sort(kept, rising);
    int next = STDERR_FILENO + 1;
    for (guint i = 0; i < kept->len; i++) {
        int fd = g_array_index(kept, int, i);
        for (; next < fd; next++)
            close(next);
        next = MAX(next, fd + 1);
    }
    closefrom(next);
}

/* Chunk buffers and HDF5's caches come and go all the time, and faulting their pages in would cost
 * more than using them. So they come from one heap, of huge pages, that is seldom given back. */
static void tune_heap(void)
{
    enum { HEAP_BYTES = 128 << 20, LARGEST_IN_HEAP_BYTES = 4 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP_BYTES);
    mallopt(M_TOP_PAD, HEAP_BYTES);
    char *start = sbrk(0);
    g_free(g_malloc(LARGEST_IN_HEAP_BYTES / 2));
    madvise(start, HEAP_BYTES, MADV_HUGEPAGE);
}

pid_t weld_worker_start(const struct weld_worker *given)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    struct weld_worker worker = *given;
    GArray *kept = g_array_new(false, false, sizeof(int));
    g_array_append_vals(kept, (int[]){worker.hub.fd, worker.writer.fd}, 2);
    for (int i = 0; i < worker.reader_count; i++)
        g_array_append_val(kept, worker.readers[i].fd);
    weld_child_detach(kept, SIGKILL);
    weld_guard_start(worker.hub.fd);
    tune_heap();
    weld_hdf5_start();

    struct weld_error err;
    GString *result = g_string_new(NULL);
    if (work(&worker, result, &err))
        weld_channel_send_parts(&worker.hub, WELD_FRAME_DONE, NULL, weld_bytes_of(result),
                                (struct weld_bytes){0});
    else
        weld_channel_send_failure(&worker.hub, &err);
    _exit(0);
}
