/* The process that holds a job's hub, and watches its workers to the end. It calls no HDF5, so it
 * can always report a failure and clean up. */
#ifndef WELD_SUPERVISOR_H
#define WELD_SUPERVISOR_H

#include "launch/worker.h"

struct weld_supervisor {
    const struct weld_launch *launch; /* NULL in a daemon, which has only the writers */
    struct weld_layout layout;
    struct weld_channel *workers;
    GString *brief;
    int signal_fd;       /* from weld_signals_take */
    int other_signal_fd; /* where other ranks' signals arrive, or -1 */

    struct weld_progress progress;
    uint64_t started_ns;
    GString *result;
    bool failed;
    struct weld_error err;
};

/* Blocks the signals that end a job, and returns a signalfd for them. Children inherit the mask. */
int weld_signals_take(void);

/* With a LAUNCH, runs its `prepare`, which may lower *USEFUL_READERS. A failure is kept. */
void weld_supervisor_init(struct weld_supervisor *supervisor, const struct weld_launch *launch,
                          int *useful_readers);
/* Returns when all workers are done, or the job has failed. */
void weld_supervisor_run(struct weld_supervisor *supervisor);
/* Once the workers are gone: cleans up after a failure, and gives the exit status. */
int weld_supervisor_finish(struct weld_supervisor *supervisor);

/* Starts the layout's workers, each a copy of LIKE, and runs the supervisor. READERS are a daemon's
 * connections, by reader; else NULL. No child is left when it returns. */
void weld_supervise_children(struct weld_supervisor *supervisor, struct weld_worker like,
                             struct weld_channel *readers, int reader_count);

/* Two connected sockets. */
bool weld_channel_pair(struct weld_channel *a, struct weld_channel *b, struct weld_error *err);
void weld_worker_stop(pid_t pid);

#endif
