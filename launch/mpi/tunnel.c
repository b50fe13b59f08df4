/* Carries sockets' bytes between ranks. Each direction has one synchronous send under way at most,
 * so a slow end holds the other back. An empty message is the end of the stream. */
#include "launch/mpi/tunnel.h"
#include "launch/mpi/patience.h"
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BULK_BYTES = 1 << 20, CONTROL_BYTES = 64 << 10 };

struct lane {
    struct weld_tunnel_end end;
    int room;
    char *outgoing, *incoming;
    MPI_Request sending, receiving;
    int received, delivered;
    bool sent_end, received_end;
};

static bool step_out(struct lane *lane, bool readable, bool stopping)
{
    bool moved = lane->sending != MPI_REQUEST_NULL;
    if (moved && !weld_mpi_test(&lane->sending, 1, MPI_STATUS_IGNORE))
        return false;
    if (lane->sent_end || !(readable || stopping))
        return moved;
    ssize_t size = stopping ? 0 : read(lane->end.fd, lane->outgoing, lane->room);
    if (size < 0 && errno == EAGAIN)
        return moved;
    lane->sent_end = size <= 0;
    MPI_Issend(lane->outgoing, (int)MAX(size, 0), MPI_BYTE, lane->end.peer, lane->end.tag,
               MPI_COMM_WORLD, &lane->sending);
    return true;
}

static bool step_in(struct lane *lane, bool stopping)
{
    MPI_Status status;
    bool moved = lane->receiving != MPI_REQUEST_NULL;
    if (moved) {
        if (!weld_mpi_test(&lane->receiving, 1, &status))
            return false;
        MPI_Get_count(&status, MPI_BYTE, &lane->received);
        lane->delivered = 0;
        if ((lane->received_end = lane->received == 0))
            shutdown(lane->end.fd, SHUT_WR);
    }
    if (lane->delivered < lane->received) {
        ssize_t size = stopping ? -1
                                : write(lane->end.fd, lane->incoming + lane->delivered,
                                        lane->received - lane->delivered);
        if (size < 0 && !stopping && errno == EAGAIN)
            return moved;
        lane->delivered = size < 0 ? lane->received : lane->delivered + (int)size;
        moved = true;
    }
    if (lane->delivered == lane->received && !lane->received_end)
        MPI_Irecv(lane->incoming, lane->room, MPI_BYTE, lane->end.peer, lane->end.tag,
                  MPI_COMM_WORLD, &lane->receiving);
    return moved;
}

static struct pollfd interest(const struct lane *lane)
{
    int events = (lane->sending == MPI_REQUEST_NULL && !lane->sent_end ? POLLIN : 0) |
                 (lane->delivered < lane->received ? POLLOUT : 0);
    return (struct pollfd){.fd = events ? lane->end.fd : -1, .events = (short)events};
}

void weld_mpi_tunnel(const struct weld_tunnel_end *ends, int count, int stop_fd)
{
    g_autofree struct lane *lanes = g_new(struct lane, count);
    g_autofree struct pollfd *watched = g_new0(struct pollfd, count + 1);
    for (int i = 0; i < count; i++) {
        int room = ends[i].bulk ? BULK_BYTES : CONTROL_BYTES;
        lanes[i] = (struct lane){.end = ends[i],
                                 .room = room,
                                 .outgoing = g_malloc(room),
                                 .incoming = g_malloc(room),
                                 .sending = MPI_REQUEST_NULL,
                                 .receiving = MPI_REQUEST_NULL};
        fcntl(ends[i].fd, F_SETFL, O_NONBLOCK);
    }
    /* Rank 0 enters this barrier last, when it is time to stop. */
    MPI_Request stop = MPI_REQUEST_NULL;
    bool entered = false, stopping = false;
    long idle_ns = 0;
    for (int unfinished = 1; unfinished > 0;) {
        if (!entered && (entered = stop_fd < 0 || watched[count].revents))
            MPI_Ibarrier(MPI_COMM_WORLD, &stop);
        stopping = entered && weld_mpi_test(&stop, 1, MPI_STATUS_IGNORE);
        bool moved = false;
        unfinished = !stopping;
        for (int i = 0; i < count; i++) {
            moved |= step_out(&lanes[i], watched[i].revents & (POLLIN | POLLHUP), stopping);
            moved |= step_in(&lanes[i], stopping);
            watched[i] = interest(&lanes[i]);
            unfinished += !lanes[i].sent_end || !lanes[i].received_end ||
                          lanes[i].sending != MPI_REQUEST_NULL;
        }
        watched[count] = (struct pollfd){.fd = entered ? -1 : stop_fd, .events = POLLIN};
        idle_ns = moved ? 0 : idle_ns;
        struct timespec nap = moved ? (struct timespec){0} : weld_mpi_nap(&idle_ns);
        ppoll(watched, count + 1, &nap, NULL);
    }
    for (int i = 0; i < count; i++) {
        g_free(lanes[i].outgoing);
        g_free(lanes[i].incoming);
    }
}
