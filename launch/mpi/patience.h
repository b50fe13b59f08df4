/* Waiting for MPI without spinning: the longer nothing happens, the longer the sleeps. */
#ifndef WELD_MPI_PATIENCE_H
#define WELD_MPI_PATIENCE_H

#include <mpi.h>
#include <time.h>

/* *IDLE_NS counts the time slept; set it to 0 when something happens. */
static inline struct timespec weld_mpi_nap(long *idle_ns)
{
    enum { SHORTEST_NS = 20000, LONGEST_NS = 2000000 };
    long nap_ns = SHORTEST_NS + *idle_ns / 4;
    if (nap_ns < LONGEST_NS)
        *idle_ns += nap_ns;
    return (struct timespec){0, nap_ns};
}

static inline void weld_mpi_sleep(long *idle_ns)
{
    struct timespec nap = weld_mpi_nap(idle_ns);
    nanosleep(&nap, NULL);
}

/* MPI moves a large message only a little in each call. */
static inline int weld_mpi_test(MPI_Request *request, int tries, MPI_Status *status)
{
    int done = 0;
    while (!done && tries-- > 0)
        MPI_Test(request, &done, status);
    return done;
}

#endif
