/* The MPI module's calls. */
#include "launch/mpi/patience.h"
#include "launch/mpi/tunnel.h"
#include <glib.h>

enum { MOST_MESSAGE_BYTES = 1 << 30, TRIES = 16 };

static void await(MPI_Request *request)
{
    for (long idle_ns = 0; !weld_mpi_test(request, TRIES, MPI_STATUS_IGNORE);)
        weld_mpi_sleep(&idle_ns);
}

static bool start(int rank, int size)
{
    int level, real_rank = -1, real_size = -1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &real_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &real_size);
    return real_rank == rank && real_size == size;
}

static void barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request);
}

static int finish(int status)
{
    MPI_Request request;
    MPI_Ibcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    await(&request);
    MPI_Finalize();
    return status;
}

static int duplicate(int communicator, int *rank, int *size)
{
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_idup(MPI_Comm_f2c(communicator), &copy, &request);
    await(&request);
    MPI_Comm_rank(copy, rank);
    MPI_Comm_size(copy, size);
    return MPI_Comm_c2f(copy);
}

static int split(int communicator, int colour)
{
    MPI_Comm part;
    MPI_Comm_split(MPI_Comm_f2c(communicator), colour < 0 ? MPI_UNDEFINED : colour, 0, &part);
    return MPI_Comm_c2f(part);
}

static void release(int communicator)
{
    MPI_Comm handle = MPI_Comm_f2c(communicator);
    MPI_Comm_free(&handle);
}

static void send_bytes(int communicator, int peer, int tag, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += MOST_MESSAGE_BYTES) {
        MPI_Request request;
        MPI_Isend((const char *)data + done, (int)MIN(size - done, MOST_MESSAGE_BYTES), MPI_BYTE,
                  peer, tag, MPI_Comm_f2c(communicator), &request);
        await(&request);
    }
}

static size_t receive_bytes(int communicator, int peer, int tag, void *out, size_t room)
{
    MPI_Request request;
    MPI_Status status;
    int size = 0;
    MPI_Irecv(out, (int)MIN(room, MOST_MESSAGE_BYTES), MPI_BYTE, peer, tag,
              MPI_Comm_f2c(communicator), &request);
    for (long idle_ns = 0; !weld_mpi_test(&request, TRIES, &status);)
        weld_mpi_sleep(&idle_ns);
    MPI_Get_count(&status, MPI_BYTE, &size);
    return size;
}

static bool probe(int communicator, int *peer, int *tag, bool wait)
{
    MPI_Status status;
    int found = 0;
    for (long idle_ns = 0;; weld_mpi_sleep(&idle_ns)) {
        for (int tries = 0; !found && tries < (wait ? TRIES : 1); tries++)
            MPI_Iprobe(*peer < 0 ? MPI_ANY_SOURCE : *peer, *tag < 0 ? MPI_ANY_TAG : *tag,
                       MPI_Comm_f2c(communicator), &found, &status);
        if (found || !wait)
            break;
    }
    *peer = found ? status.MPI_SOURCE : *peer;
    *tag = found ? status.MPI_TAG : *tag;
    return found;
}

WELD_API const struct weld_mpi weld_mpi_module = {
    start, weld_mpi_tunnel, barrier,    finish,        duplicate,
    split, release,         send_bytes, receive_bytes, probe};
