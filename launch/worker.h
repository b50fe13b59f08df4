/* A worker: a child process that is a reader, a writer, or both. Only workers call HDF5. */
#ifndef WELD_WORKER_H
#define WELD_WORKER_H

#include "launch/launch.h"

/* Who does what. Unless each worker is both, the writers come first, and reader R is served by
 * writer R % writers. With a daemon, one side has no writers and the other no readers. */
struct weld_layout {
    int workers, readers, writers;
    bool both;
};

struct weld_layout weld_layout_of(int workers, int writers, const struct weld_launch *launch);

struct weld_worker {
    struct weld_layout layout;
    int index;
    uint64_t buffer_bytes;
    struct weld_channel hub;
    _Atomic uint64_t *end_of_file; /* shared by the writers, or NULL */

    const struct weld_launch *launch; /* of a reader */
    struct weld_channel writer;       /* of one that is only a reader, unless it dials a daemon */

    struct weld_channel *readers; /* of one that is only a writer */
    int reader_count;
    const char *root;
    const _Atomic uint64_t *credit_bytes; /* for each reader, as a daemon sets it; or NULL */
};

/* The box of the readers' team in which the job's name and brief wait. */
enum { WELD_BOX_BRIEF = 1 };

/* Forks. The child keeps only the worker's own descriptors, and never returns. */
pid_t weld_worker_start(const struct weld_worker *given);

/* In a child: closes all descriptors from 3 up but these, and dies with its parent. */
void weld_child_detach(const GArray *kept_fds, int death_signal);

#endif
