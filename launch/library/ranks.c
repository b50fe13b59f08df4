/* Opening an output from an MPI program: the last rank gathers and writes what the others put. */
#include "launch/library/open.h"
#include "launch/mpi/module.h"
#include "proto/transport/stream.h"

enum { TAG = 0 };

struct line {
    const struct weld_mpi *mpi;
    int communicator, peer;
};

static bool send_parts(struct weld_channel *channel, const struct iovec *parts, int count)
{
    const struct line *line = channel->state;
    for (int i = 0; i < count; i++)
        line->mpi->send(line->communicator, line->peer, TAG, parts[i].iov_base, parts[i].iov_len);
    return true;
}

static bool receive(struct weld_channel *channel, void *out, size_t size)
{
    const struct line *line = channel->state;
    for (size_t done = 0; done < size;)
        done += line->mpi->receive(line->communicator, line->peer, TAG, (char *)out + done,
                                   size - done);
    return true;
}

static bool is_ready(struct weld_channel *channel)
{
    const struct line *line = channel->state;
    return line->mpi->probe(line->communicator, &(int){line->peer}, &(int){TAG}, false);
}

static const struct weld_carrier carrier = {
    .send = send_parts, .receive = receive, .ready = is_ready};

/* Ranks that ask for a commit wait for their answer until all have. */
static void serve(struct line line, int ranks, uint64_t buffer_bytes)
{
    g_autofree struct weld_outlet *outlet = weld_outlet_here();
    g_autofree uint64_t *unanswered = g_new0(uint64_t, ranks);
    g_autoptr(GString) reply = g_string_new(NULL);
    g_auto(weld_frame) frame = {0};
    struct weld_gatherer *gatherer = weld_gatherer_open(outlet, ranks, buffer_bytes);
    struct weld_channel channel = {-1, &carrier, &line};
    uint64_t credit_bytes = buffer_bytes / 2 / ranks;
    for (int present = ranks; present > 0;) {
        struct weld_error ignored;
        bool replied = false;
        line.peer = -1;
        line.mpi->probe(line.communicator, &line.peer, &(int){TAG}, true);
        struct weld_sink *sink = weld_gatherer_sink(gatherer, line.peer);
        if (!weld_channel_receive(&channel, &frame) || frame.type == WELD_FRAME_BYE) {
            sink->close(sink);
            present--;
        } else {
            weld_stream_apply(&frame, sink, g_string_truncate(reply, 0), &replied, &ignored);
            if (replied && reply->len == 0)
                unanswered[line.peer] = frame.head.size + frame.payload.size;
            else
                weld_stream_answer(&channel, frame.head.size + frame.payload.size, credit_bytes,
                                   replied ? reply : NULL);
        }
        for (line.peer = 0; weld_gatherer_verdict(gatherer) && line.peer < ranks;
             unanswered[line.peer++] = 0)
            if (unanswered[line.peer])
                weld_stream_answer(&channel, unanswered[line.peer], credit_bytes,
                                   weld_gatherer_verdict(gatherer));
    }
    weld_gatherer_close(gatherer);
}

struct member {
    struct weld_file file;
    struct line line;
    struct weld_channel channel;
};

static void release(struct weld_file *file)
{
    struct member *member = (struct member *)file;
    member->line.mpi->release(member->line.communicator);
    g_free(member);
}

int weld_open_handle(int communicator, const char *path, enum weld_mode mode, size_t buffer_bytes,
                     struct weld_file **file, int *rest, struct weld_error *err)
{
    WELD_CALL;
    struct line line = {.mpi = weld_mpi_load(err)};
    int rank, size;
    *file = NULL;
    if (!line.mpi)
        return weld_call_status(false, err);
    line.communicator = line.mpi->duplicate(communicator, &rank, &size);
    line.peer = size - 1;
    *rest = line.mpi->split(line.communicator, rank == line.peer && size > 1 ? -1 : 0);
    if (rank == line.peer) {
        if (size == 1)
            *file = weld_file_alone(weld_outlet_here(), path, mode, buffer_bytes);
        else
            serve(line, size - 1, buffer_bytes ? buffer_bytes : WELD_DEFAULT_BUFFER_BYTES);
        line.mpi->release(line.communicator);
        return WELD_OK;
    }
    struct member *member = g_new(struct member, 1);
    weld_file_init(*file = &member->file, path, mode, buffer_bytes);
    member->line = line;
    member->channel = (struct weld_channel){-1, &carrier, &member->line};
    member->file.sink = weld_stream_open(&member->channel, &member->file.team, NULL);
    member->file.release = release;
    return WELD_OK;
}
