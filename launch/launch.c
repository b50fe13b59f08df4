/* Chooses how a job is launched. */
#include "launch/ranks.h"
#include "launch/supervisor.h"
#include <uv.h>

bool weld_launch_speaks(void)
{
    return weld_ranks_find().rank == 0;
}

int weld_launch_run(const struct weld_launch *launch)
{
    struct weld_ranks ranks = weld_ranks_find();
    if (ranks.size > 1)
        return weld_ranks_run(launch, ranks);

    struct weld_supervisor supervisor;
    int readers = (int)uv_available_parallelism(), workers = launch->processes;
    weld_supervisor_init(&supervisor, launch, &readers);
    /* Processes that only write mostly wait, so by default they come on top of the cores. */
    if (workers == 0 && !launch->to && launch->one_writer)
        workers = readers + (readers > 1);
    else if (workers == 0)
        workers = MAX(readers, launch->to ? 0 : launch->writers);
    supervisor.layout = weld_layout_of(workers, launch->writers, launch);
    weld_supervise_children(
        &supervisor,
        (struct weld_worker){.launch = launch,
                             .buffer_bytes = launch->buffer_bytes / MAX(workers, 1)},
        NULL, 0);
    return weld_supervisor_finish(&supervisor);
}
