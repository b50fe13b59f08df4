/* Each rank forks one worker, and then only carries its sockets' bytes over MPI. So a worker runs
 * the same code as on one host, and one that crashes does not bring MPI down. */
#include "launch/ranks.h"
#include "launch/mpi/module.h"
#include "launch/supervisor.h"
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { READERS_PER_WRITER = 3 };
enum { HUB_TAG, SIGNAL_TAG, DATA_TAG };

static int number_in(const char *variable)
{
    const char *text = g_getenv(variable);
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

struct weld_ranks weld_ranks_find(void)
{
    static const struct {
        const char *rank, *size;
    } launchers[] = {{"PMI_RANK", "PMI_SIZE"},
                     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    struct weld_ranks ranks = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(launchers) && ranks.size <= 0; i++)
        ranks = (struct weld_ranks){number_in(launchers[i].rank), number_in(launchers[i].size),
                                    number_in("MPI_LOCALNRANKS")};
    if (ranks.size <= 0)
        return (struct weld_ranks){0};
    int hosts = number_in("SLURM_STEP_NUM_NODES");
    if (ranks.on_this_host <= 0)
        ranks.on_this_host = MAX(1, ranks.size / MAX(1, hosts));
    return ranks;
}

struct plumbing {
    GArray *ends; /* of struct weld_tunnel_end */
    struct weld_error *err;
};

static void add_end(struct plumbing *plumbing, int fd, int peer, int tag)
{
    g_array_append_vals(plumbing->ends, &(struct weld_tunnel_end){fd, peer, tag, tag == DATA_TAG},
                        1);
}

/* Sets CHANNEL to a socket whose other end is at PEER. */
static bool lay(struct plumbing *plumbing, struct weld_channel *channel, int peer, int tag)
{
    struct weld_channel end;
    if (!weld_channel_pair(channel, &end, plumbing->err))
        return false;
    add_end(plumbing, end.fd, peer, tag);
    return true;
}

static bool start_worker(struct plumbing *plumbing, struct weld_worker worker,
                         struct weld_channel *own_hub, pid_t *pid)
{
    struct weld_layout layout = worker.layout;
    g_autofree struct weld_channel *readers = worker.readers =
        g_new(struct weld_channel, layout.workers);
    bool ok = worker.index == 0 ? weld_channel_pair(&worker.hub, own_hub, plumbing->err)
                                : lay(plumbing, &worker.hub, 0, HUB_TAG);
    bool streams = !layout.both && layout.writers > 0, writes = worker.index < layout.writers;
    if (streams && !writes)
        ok = ok && lay(plumbing, &worker.writer, worker.index % layout.writers, DATA_TAG);
    for (int peer = worker.index + layout.writers; ok && streams && writes && peer < layout.workers;
         peer += layout.writers)
        ok = lay(plumbing, &readers[worker.reader_count++], peer, DATA_TAG);
    if (!ok || ((*pid = weld_worker_start(&worker)) < 0 &&
                !weld_fail_errno(plumbing->err, "start a worker")))
        return false;
    weld_channel_close(&worker.hub);
    weld_channel_close(&worker.writer);
    for (int i = 0; i < worker.reader_count; i++)
        weld_channel_close(&readers[i]);
    return true;
}

static bool lay_hub(struct plumbing *plumbing, struct weld_supervisor *supervisor)
{
    int signals[2];
    if (pipe2(signals, O_CLOEXEC) != 0)
        return weld_fail_errno(plumbing->err, "connect ranks");
    supervisor->other_signal_fd = signals[0];
    for (int peer = 1; peer < supervisor->layout.workers; peer++) {
        add_end(plumbing, signals[1], peer, SIGNAL_TAG);
        if (!lay(plumbing, &supervisor->workers[peer], peer, HUB_TAG))
            return false;
    }
    return true;
}

struct hub_thread {
    struct weld_supervisor *supervisor;
    int ended_fd;
};

static void *supervise(void *context)
{
    struct hub_thread *hub = context;
    weld_supervisor_run(hub->supervisor);
    eventfd_write(hub->ended_fd, 1);
    return NULL;
}

int weld_ranks_run(const struct weld_launch *launch, struct weld_ranks ranks)
{
    bool first = ranks.rank == 0;
    int useful_readers = ranks.size, writers = launch->writers;
    struct weld_supervisor supervisor;
    weld_supervisor_init(&supervisor, first ? launch : NULL, &useful_readers);
    /* On one host a function call is the fastest transport. */
    if (writers == 0 && ranks.on_this_host < ranks.size)
        writers = MAX(1, ranks.size / (READERS_PER_WRITER + 1));
    supervisor.layout = weld_layout_of(ranks.size, writers, launch);
    g_autofree struct weld_channel *workers = supervisor.workers =
        g_new0(struct weld_channel, ranks.size);

    struct weld_error err;
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(struct weld_tunnel_end));
    struct plumbing plumbing = {ends, &err};
    struct weld_worker worker = {.layout = supervisor.layout,
                                 .index = ranks.rank,
                                 .launch = launch,
                                 .writer.fd = -1,
                                 .buffer_bytes = launch->buffer_bytes / ranks.on_this_host};
    pid_t pid = 0;
    if (!first)
        add_end(&plumbing, supervisor.signal_fd, 0, SIGNAL_TAG);
    /* UCX would take over signals, and warn on standard output. */
    g_setenv("UCX_ERROR_SIGNALS", "", false);
    g_setenv("UCX_DEBUG_SIGNO", "0", false);
    g_setenv("UCX_LOG_LEVEL", "error", false);
    const struct weld_mpi *mpi = NULL;
    if (!start_worker(&plumbing, worker, &workers[0], &pid) ||
        (first && !lay_hub(&plumbing, &supervisor)) || !(mpi = weld_mpi_load(&err)) ||
        !(mpi->start(ranks.rank, ranks.size) ||
          weld_fail(&err, "this launcher is not that of the MPI that h5weld was built with (with "
                          "srun, try --mpi=pmi2)"))) {
        weld_worker_stop(pid);
        return first ? launch->finish(launch->context, &supervisor.progress, (struct weld_bytes){0},
                                      &err)
                     : WELD_FAILED;
    }

    struct hub_thread hub = {&supervisor, first ? eventfd(0, EFD_CLOEXEC) : -1};
    GThread *thread = first ? g_thread_new("hub", supervise, &hub) : NULL;
    mpi->tunnel((struct weld_tunnel_end *)ends->data, (int)ends->len, hub.ended_fd);
    weld_worker_stop(pid);
    mpi->barrier();
    if (thread)
        g_thread_join(thread);
    return mpi->finish(first ? weld_supervisor_finish(&supervisor) : 0);
}
