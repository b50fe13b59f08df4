/* A job whose workers are children of the ranks of an MPI job. */
#ifndef WELD_RANKS_H
#define WELD_RANKS_H

#include "launch/launch.h"

struct weld_ranks {
    int rank, size; /* size is 0 unless mpiexec or srun started this process */
    int on_this_host;
};

/* From the environment: workers must be forked before MPI starts. */
struct weld_ranks weld_ranks_find(void);
int weld_ranks_run(const struct weld_launch *launch, struct weld_ranks ranks);

#endif
