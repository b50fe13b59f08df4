/* Starts a job's readers and writers, joins them, and waits for the end. */
#ifndef WELD_LAUNCH_H
#define WELD_LAUNCH_H

#include "proto/transport/team.h"
#include "proto/wire/sink.h"

struct weld_progress {
    char state[32];
    struct weld_counters counters; /* of all readers together */
    int readers, writers;
    bool streamed; /* readers and writers are different processes */
    double seconds;
};

struct weld_launch {
    int processes, writers; /* 0: the default */
    uint64_t buffer_bytes;
    bool one_writer;            /* the job appends */
    const char *to, *key_file;  /* a daemon, or NULL */
    const char *status_address; /* or NULL */
    const char *output;

    void *context;
    /* Runs once, first, in the process that has the user's standard input. What it puts in BRIEF
     * goes to every reader. It calls no HDF5. It may lower *USEFUL_READERS for a small job. */
    bool (*prepare)(void *context, GString *brief, int *useful_readers, struct weld_error *err);
    /* Runs in each reader. The leader's RESULT goes to `finish`. */
    bool (*read)(void *context, struct weld_bytes brief, struct weld_team *team,
                 struct weld_sink *sink, GString *result, struct weld_error *err);
    /* These two run where `prepare` did: a few times a second, and once at the end. There ERR is
     * NULL if the job succeeded, else the first failure anywhere. `finish` gives the exit status.
     */
    void (*progress)(void *context, const struct weld_progress *progress);
    int (*finish)(void *context, const struct weld_progress *progress, struct weld_bytes result,
                  const struct weld_error *err);
};

/* Under mpiexec or srun this process is one rank of the job; otherwise it starts children. Handles
 * signals and crashes, leaves no temporary file, and returns the exit status. */
int weld_launch_run(const struct weld_launch *launch);

/* False in all ranks of an MPI job but the first, which alone speaks to the user. */
bool weld_launch_speaks(void);

#endif
