/* The daemon's jobs. Each runs in a forked supervisor, which inherits its readers' connections. */
#include "launch/daemon/jobs.h"
#include "launch/supervisor.h"
#include "server/claim.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_JOBS = 4096,
    MOST_RUNNING = 64,
    RECENT_FAILURES = 20,
    GATHER_MS = 60000,
    SILENT_MS = 300000,
    SILENT_IN_THE_WAY_MS = 10000,
};

struct job {
    struct weld_jobs *jobs;
    char *name, *output, *path;
    uint64_t id, arrived_ms, started_ms;
    bool one_writer;
    struct weld_connection *control, **readers;
    int reader_count, readers_present;
    pid_t pid;
    bool ended;                 /* no process runs for it, or will */
    bool client_left;           /* it has said its last word */
    struct weld_error reason;   /* why it is being ended; status 0 until then */
    struct weld_error *verdict; /* shared with its supervisor */
    char state[32];
    struct weld_counters counters;
};

void weld_daemon_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new("h5weld: ");
    weld_append_printable(line, text);
    fprintf(stderr, "%s\n", line->str);
}

static void close_readers(struct job *job)
{
    for (int i = 0; i < job->reader_count; i++)
        g_clear_pointer(&job->readers[i], weld_connection_close);
}

static void give_up(struct job *job, const char *reason)
{
    if (!job->reason.status)
        weld_error_set(&job->reason, WELD_CAUSE_GIVEN, "%s", reason);
    if (job->pid > 0)
        kill(job->pid, SIGTERM);
    else
        job->ended = true;
}

static void on_control(struct weld_connection *control, const struct weld_frame *frame)
{
    struct job *job = control->owner;
    if (frame && frame->type == WELD_FRAME_TICK) {
        struct weld_cursor in = weld_cursor_on(frame->head);
        g_strlcpy(job->state, weld_get_text(&in), sizeof job->state);
        weld_get_counters(&in, &job->counters);
        if (weld_channel_send(&control->channel, WELD_FRAME_TICK, NULL))
            return;
    }
    weld_connection_pause(control);
    job->client_left = true;
    if (frame && frame->type == WELD_FRAME_FAILURE)
        weld_get_failure(frame, &job->reason);
    if (!frame || frame->type != WELD_FRAME_BYE || (job->pid == 0 && !job->ended))
        give_up(job, "the client went away");
    weld_jobs_step(job->jobs);
}

static bool add_job(struct weld_jobs *jobs, struct weld_connection *control,
                    const struct weld_hello *hello, struct weld_error *err)
{
    static uint64_t last_id;
    if (jobs->draining)
        return weld_fail(
            err, "the daemon is stopping; the job was not committed, and is safe to run again");
    if (jobs->all.length >= MOST_JOBS)
        return weld_fail(err, "the daemon is at its limit of %d jobs; try again later", MOST_JOBS);
    char *path = weld_claim_resolve(jobs->options.root, hello->output, err);
    if (!path)
        return weld_fail_in(err, "%s", hello->output);
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.jobs = jobs,
                        .name = g_strdup(hello->job),
                        .output = g_strdup(hello->output),
                        .path = path,
                        .id = ++last_id,
                        .arrived_ms = uv_now(jobs->loop),
                        .one_writer = hello->one_writer,
                        .control = control,
                        .readers = g_new0(struct weld_connection *, hello->readers),
                        .reader_count = hello->readers};
    control->on_frame = on_control;
    control->owner = job;
    g_queue_push_tail(&jobs->all, job);
    return true;
}

bool weld_jobs_admit(struct weld_jobs *jobs, struct weld_connection *connection,
                     const struct weld_hello *hello, struct weld_error *err)
{
    if (hello->reader < 0)
        return add_job(jobs, connection, hello, err);
    for (const GList *each = jobs->all.tail; each; each = each->prev) {
        struct job *job = each->data;
        if (g_str_equal(job->name, hello->job) && !job->ended && job->pid == 0 &&
            hello->reader < job->reader_count && !job->readers[hello->reader]) {
            weld_connection_pause(connection);
            job->readers[hello->reader] = connection;
            job->readers_present++;
            return true;
        }
    }
    return weld_fail_lost(err, "the daemon no longer knows this job");
}

[[noreturn]] static void supervise(struct job *job)
{
    const struct weld_daemon_options *options = &job->jobs->options;
    struct weld_channel *readers = g_new(struct weld_channel, job->reader_count);
    GArray *kept = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < job->reader_count; i++) {
        readers[i] = job->readers[i]->channel;
        fcntl(readers[i].fd, F_SETFL, 0);
        g_array_append_val(kept, readers[i].fd);
    }
    /* A terminal's Ctrl-C is for the daemon, which lets jobs finish. */
    setpgid(0, 0);
    signal(SIGCHLD, SIG_DFL);
    weld_child_detach(kept, SIGTERM);

    struct weld_supervisor supervisor;
    weld_supervisor_init(&supervisor, NULL, NULL);
    int writers = job->one_writer ? 1 : MIN(options->writers, job->reader_count);
    supervisor.layout = (struct weld_layout){.workers = writers, .writers = writers};
    weld_supervise_children(
        &supervisor,
        (struct weld_worker){.root = options->root, .credit_bytes = job->jobs->credit_bytes},
        readers, job->reader_count);
    *job->verdict = supervisor.failed ? supervisor.err : (struct weld_error){0};
    bool changed;
    if (supervisor.failed)
        weld_output_recover(job->path, WELD_RECOVER_IN_DAEMON, &changed, &supervisor.err);
    _exit(0);
}

static void start(struct job *job)
{
    job->verdict =
        mmap(NULL, sizeof *job->verdict, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    job->verdict = job->verdict == MAP_FAILED ? NULL : job->verdict;
    if (job->verdict)
        weld_error_set(
            job->verdict, WELD_CAUSE_GIVEN,
            "the job's process in the daemon was killed; with --append it is safe to run again");
    /* Until the child has its own signalfd, a signal for it would run the daemon's handler. */
    sigset_t terminate, before;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &terminate, &before);
    pid_t pid = job->verdict ? fork() : -1;
    if (pid == 0)
        supervise(job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    job->pid = MAX(pid, 0);
    job->started_ms = uv_now(job->jobs->loop);
    close_readers(job);
    if (pid < 0)
        give_up(job, "the daemon cannot start another process");
    else
        weld_daemon_log("job %" PRIu64 ": %s: started with %d readers", job->id, job->output,
                        job->reader_count);
}

/* The writers know best what went wrong, unless they were only told to stop or left alone. */
static const struct weld_error *failure_of(const struct job *job)
{
    if (job->started_ms && job->verdict && job->verdict->status == WELD_OK && !job->client_left)
        return NULL;
    if (job->reason.status &&
        (!job->verdict || job->verdict->status != WELD_FAILED || job->client_left))
        return &job->reason;
    return job->verdict && job->verdict->status ? job->verdict : NULL;
}

static void remove_job(struct weld_jobs *jobs, GList *link)
{
    struct job *job = link->data;
    const struct weld_error *failure = failure_of(job);
    jobs->totals.finished_bytes += job->counters.bytes_done;
    if (failure) {
        jobs->totals.failed++;
        g_queue_push_tail(&jobs->failures, g_strdup_printf("job %" PRIu64 ": %s: failed: %s",
                                                           job->id, job->output, failure->message));
        weld_daemon_log("%s", (char *)g_queue_peek_tail(&jobs->failures));
        if (jobs->failures.length > RECENT_FAILURES)
            g_free(g_queue_pop_head(&jobs->failures));
        weld_channel_send_failure(&job->control->channel, failure);
    } else {
        jobs->totals.committed++;
        weld_daemon_log("job %" PRIu64 ": %s: done", job->id, job->output);
    }
    close_readers(job);
    weld_connection_close(job->control);
    if (job->verdict)
        munmap(job->verdict, sizeof *job->verdict);
    g_queue_delete_link(&jobs->all, link);
    g_free(job->readers);
    g_free(job->name);
    g_free(job->output);
    g_free(job->path);
    g_free(job);
}

/* The job that runs on each output, by path. */
static GHashTable *running_jobs(const struct weld_jobs *jobs)
{
    GHashTable *running = g_hash_table_new(g_str_hash, g_str_equal);
    for (const GList *each = jobs->all.head; each; each = each->next)
        if (((struct job *)each->data)->pid > 0)
            g_hash_table_insert(running, ((struct job *)each->data)->path, each->data);
    return running;
}

static uint64_t silent_ms(const struct job *job)
{
    return uv_now(job->jobs->loop) - job->control->heard_ms;
}

static void reap(struct weld_jobs *jobs)
{
    for (GList *each = jobs->all.head, *next; each; each = next) {
        struct job *job = each->data;
        next = each->next;
        if (job->pid > 0 && waitpid(job->pid, NULL, WNOHANG) == job->pid) {
            job->pid = 0;
            job->ended = true;
        }
        if (silent_ms(job) > SILENT_MS || (job->readers_present < job->reader_count &&
                                           uv_now(jobs->loop) - job->arrived_ms > GATHER_MS))
            give_up(job,
                    "the client stalled, so the daemon dropped the job; it is safe to run again");
        if (job->ended && (job->client_left || job->reason.status || failure_of(job)))
            remove_job(jobs, each);
    }
}

void weld_jobs_step(struct weld_jobs *jobs)
{
    reap(jobs);
    g_autoptr(GHashTable) running = running_jobs(jobs);
    int readers = 0;
    for (const GList *each = jobs->all.head; each; each = each->next) {
        struct job *job = each->data, *ahead = g_hash_table_lookup(running, job->path);
        bool ready = job->pid == 0 && !job->ended && job->readers_present == job->reader_count &&
                     silent_ms(job) < SILENT_IN_THE_WAY_MS;
        if (ready && ahead && silent_ms(ahead) > SILENT_IN_THE_WAY_MS)
            give_up(ahead, "the client stalled while others waited, so the daemon dropped the job; "
                           "it is safe to run again");
        if (ready && !ahead && g_hash_table_size(running) < MOST_RUNNING) {
            *jobs->credit_bytes =
                MIN(*jobs->credit_bytes, jobs->options.buffer_bytes / job->reader_count);
            start(job);
            g_hash_table_insert(running, job->path, job);
        }
        readers += job->pid > 0 ? job->reader_count : 0;
    }
    *jobs->credit_bytes = jobs->options.buffer_bytes / MAX(readers, 1);
}

void weld_jobs_cancel(struct weld_jobs *jobs, bool running_too)
{
    for (const GList *each = jobs->all.head; each; each = each->next) {
        struct job *job = each->data;
        if (running_too || (job->pid == 0 && !job->ended))
            give_up(job,
                    "the daemon is stopping; the job was not committed, and is safe to run again");
    }
}

void weld_jobs_show(struct weld_jobs *jobs, struct weld_status_server *status)
{
    g_autoptr(GHashTable) running = running_jobs(jobs);
    g_autofree struct weld_job_status *shown = g_new(struct weld_job_status, jobs->all.length + 1);
    struct weld_overview overview = jobs->totals;
    for (const GList *each = jobs->all.head; each; each = each->next) {
        const struct job *job = each->data, *ahead = g_hash_table_lookup(running, job->path);
        struct weld_job_status *entry = &shown[overview.job_count++];
        *entry = (struct weld_job_status){
            job->output,
            job->started_ms ? job->state : "queued",
            job->id,
            ahead && !job->started_ms ? ahead->id : 0,
            job->started_ms ? (double)(uv_now(jobs->loop) - job->started_ms) / 1e3 : 0,
            job->counters};
        /* The client's figure includes what it assembles on its own host. */
        entry->counters.buffer_bytes =
            job->pid > 0 ? MIN(job->counters.buffer_bytes, *jobs->credit_bytes * job->reader_count)
                         : 0;
    }
    overview.jobs = shown;
    overview.buffer_limit_bytes = jobs->options.buffer_bytes;
    overview.failures = &jobs->failures;
    weld_status_show(status, &overview);
}
