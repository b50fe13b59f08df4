/* All of h5weld's use of MPI. It is a module that is loaded only when needed, because merely
 * linking MPI slows the start and takes over signals. Its waits sleep; MPI's own would spin. */
#ifndef WELD_MPI_MODULE_H
#define WELD_MPI_MODULE_H

#include <h5weld/error.h>
#include <stddef.h>

/* What is read from FD comes out of the end at rank PEER that has the same tag, and the reverse. */
struct weld_tunnel_end {
    int fd, peer, tag;
    bool bulk;
};

struct weld_mpi {
    /* For the program. False if MPI does not agree with RANK and SIZE. */
    bool (*start)(int rank, int size);
    /* Carries bytes until rank 0's STOP_FD can be read. */
    void (*tunnel)(const struct weld_tunnel_end *ends, int count, int stop_fd);
    void (*barrier)(void);
    /* Returns rank 0's STATUS. */
    int (*finish)(int status);

    /* For the library. Communicators are Fortran handles, which are ints in every MPI. */
    int (*duplicate)(int communicator, int *rank, int *size);
    /* Returns the communicator of the ranks of this COLOUR; the null one if it is negative. */
    int (*split)(int communicator, int colour);
    void (*release)(int communicator);
    void (*send)(int communicator, int peer, int tag, const void *data, size_t size);
    /* Takes the next send from PEER with TAG, or its first GiB, and returns the size. */
    size_t (*receive)(int communicator, int peer, int tag, void *out, size_t room);
    /* Whether a send has arrived; negative *PEER and *TAG match any, and are then set. */
    bool (*probe)(int communicator, int *peer, int *tag, bool wait);
};

/* NULL on failure. */
const struct weld_mpi *weld_mpi_load(struct weld_error *err);

#endif
