/* Watches a job's workers. */
#include "launch/supervisor.h"
#include "launch/control.h"
#include "proto/transport/hub.h"
#include "server/claim.h"
#include "server/status.h"
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { SHOW_MS = 100, CAUSE_WAIT_SECONDS = 1, VERDICT_WAIT_SECONDS = 10 };
enum { SIGNALS, OTHER_SIGNALS, DAEMON, FIRST_WORKER };

struct watch {
    struct weld_supervisor *supervisor;
    struct weld_hub *hub;
    struct weld_control control;
    struct weld_status_server *status;
    struct pollfd *fds;
    struct weld_counters *counters; /* by worker */
    int running, done;
    bool signals_held;
    uint64_t give_up_ns, next_show_ns;
};

int weld_signals_take(void)
{
    sigset_t set;
    struct sigaction hangup;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return signalfd(-1, &set, SFD_CLOEXEC);
}

void weld_supervisor_init(struct weld_supervisor *supervisor, const struct weld_launch *launch,
                          int *useful_readers)
{
    *supervisor = (struct weld_supervisor){.launch = launch,
                                           .brief = g_string_new(NULL),
                                           .result = g_string_new(NULL),
                                           .other_signal_fd = -1,
                                           .started_ns = weld_now_ns(),
                                           .progress.state = "starting"};
    supervisor->failed = launch && !launch->prepare(launch->context, supervisor->brief,
                                                    useful_readers, &supervisor->err);
    supervisor->signal_fd = weld_signals_take();
}

/* A failure that only follows from another waits a moment for that one to be reported. */
static void note_failure(struct watch *watch, const struct weld_error *err)
{
    struct weld_supervisor *supervisor = watch->supervisor;
    if (!supervisor->failed || (supervisor->err.status == WELD_LOST && err->status != WELD_LOST)) {
        supervisor->err = *err;
        uint64_t seconds = watch->control.address ? VERDICT_WAIT_SECONDS : CAUSE_WAIT_SECONDS;
        watch->give_up_ns = weld_now_ns() + (err->status == WELD_LOST ? seconds * 1000000000 : 0);
    }
    supervisor->failed = true;
}

static void reply(void *context, int member, const GString *head, struct weld_bytes payload)
{
    struct weld_supervisor *supervisor = context;
    weld_channel_send_parts(&supervisor->workers[member], WELD_FRAME_REPLY, head, payload,
                            (struct weld_bytes){0});
}

static void hear_worker(struct watch *watch, int index)
{
    struct weld_supervisor *supervisor = watch->supervisor;
    bool leads = index == supervisor->layout.workers - supervisor->layout.readers;
    g_auto(weld_frame) frame = {0};
    struct weld_error err = {0};
    if (!weld_channel_receive(&supervisor->workers[index], &frame)) {
        weld_error_set(&err, WELD_CAUSE_GIVEN, "worker %d was killed, perhaps for lack of memory",
                       index);
    } else if (weld_hub_handle(watch->hub, index, &frame)) {
        return;
    } else if (frame.type == WELD_FRAME_TICK) {
        struct weld_cursor in = weld_cursor_on(frame.head);
        const char *state = weld_get_text(&in);
        weld_get_counters(&in, &watch->counters[index]);
        watch->counters[index].reader_ns = weld_now_ns() - supervisor->started_ns;
        if (leads)
            g_strlcpy(supervisor->progress.state, state, sizeof supervisor->progress.state);
        return;
    } else if (frame.type == WELD_FRAME_HOLD_SIGNALS) {
        watch->signals_held |= !supervisor->failed;
        if (watch->signals_held)
            reply(supervisor, index, NULL, (struct weld_bytes){0});
        return;
    } else if (frame.type == WELD_FRAME_DONE) {
        watch->done++;
        weld_put_raw(supervisor->result, frame.payload);
    } else if (frame.type == WELD_FRAME_CRASH) {
        weld_error_set(&err, WELD_CAUSE_GIVEN, "%.*s%s%.*s", (int)frame.head.size,
                       (const char *)frame.head.data, frame.head.size ? ": " : "",
                       (int)frame.payload.size, (const char *)frame.payload.data);
    } else {
        weld_get_failure(&frame, &err);
    }
    if (err.status)
        note_failure(watch, &err);
    watch->fds[FIRST_WORKER + index].fd = -1;
    watch->running--;
}

static void hear_signal(struct watch *watch, int fd)
{
    struct signalfd_siginfo signal;
    struct weld_error err;
    if (read(fd, &signal, sizeof signal) != sizeof signal || watch->signals_held)
        return;
    weld_error_set(&err, WELD_CAUSE_GIVEN, "interrupted by SIG%s; the output is as it was",
                   sigabbrev_np((int)signal.ssi_signo));
    err.status = 128 + (int)signal.ssi_signo;
    note_failure(watch, &err);
}

static void show(struct watch *watch)
{
    struct weld_supervisor *supervisor = watch->supervisor;
    struct weld_progress *progress = &supervisor->progress;
    progress->seconds = (double)(weld_now_ns() - supervisor->started_ns) / 1e9;
    progress->counters = (struct weld_counters){0};
    for (int i = 0; i < supervisor->layout.workers; i++)
        weld_counters_add(&progress->counters, &watch->counters[i]);
    const struct weld_launch *launch = supervisor->launch;
    if (launch)
        launch->progress(launch->context, progress);
    if (launch && watch->status) {
        struct weld_job_status job = {launch->output,    progress->state,   1, 0,
                                      progress->seconds, progress->counters};
        weld_status_show(watch->status,
                         &(struct weld_overview){.jobs = &job,
                                                 .job_count = 1,
                                                 .buffer_limit_bytes = launch->buffer_bytes});
    }
    watch->next_show_ns = weld_now_ns() + SHOW_MS * UINT64_C(1000000);
}

static bool begin(struct watch *watch, struct weld_error *err)
{
    struct weld_supervisor *supervisor = watch->supervisor;
    const struct weld_launch *launch = supervisor->launch;
    if (launch->status_address && !(watch->status = weld_status_open(launch->status_address, err)))
        return false;
    if (watch->status && !g_str_equal(weld_status_address(watch->status), launch->status_address))
        g_printerr("status on %s\n", weld_status_address(watch->status));
    g_autofree char *name = g_uuid_string_random();
    struct weld_hello hello = {name, launch->output, supervisor->layout.readers, -1,
                               launch->one_writer};
    if (launch->to &&
        !weld_control_open(&watch->control, launch->to, launch->key_file, &hello, err))
        return false;
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(GString) post = g_string_new(NULL);
    weld_put_uints(head, (hsize_t[]){false, WELD_BOX_BRIEF, 0}, 3);
    weld_put_text(post, name);
    weld_put_raw(post, weld_bytes_of(supervisor->brief));
    return weld_hub_handle(watch->hub, 0,
                           &(struct weld_frame){.type = WELD_FRAME_POST,
                                                .head = weld_bytes_of(head),
                                                .payload = weld_bytes_of(post)});
}

static void wait_once(struct watch *watch)
{
    struct weld_supervisor *supervisor = watch->supervisor;
    struct weld_error err;
    if (weld_now_ns() >= watch->next_show_ns)
        show(watch);
    watch->fds[DAEMON].fd = watch->control.address ? watch->control.channel.fd : -1;
    if (poll(watch->fds, FIRST_WORKER + supervisor->layout.workers, SHOW_MS) < 0)
        return;
    for (int i = SIGNALS; i <= OTHER_SIGNALS; i++)
        if (watch->fds[i].revents)
            hear_signal(watch, watch->fds[i].fd);
    for (int i = 0; i < supervisor->layout.workers; i++)
        if (watch->fds[FIRST_WORKER + i].revents)
            hear_worker(watch, i);
    if (watch->control.address &&
        !weld_control_step(&watch->control, supervisor->progress.state,
                           &supervisor->progress.counters, watch->signals_held, &err))
        note_failure(watch, &err);
}

static bool has_more_to_hear(const struct watch *watch)
{
    if (!watch->supervisor->failed)
        return watch->running > 0;
    /* A daemon says why its writers left only once it has cleaned up after them. */
    bool may_speak = watch->supervisor->launch && watch->supervisor->launch->to
                         ? watch->control.address != NULL
                         : watch->running > 0;
    return may_speak && weld_now_ns() < watch->give_up_ns;
}

void weld_supervisor_run(struct weld_supervisor *supervisor)
{
    int workers = supervisor->layout.workers;
    struct watch watch = {.supervisor = supervisor,
                          .hub = weld_hub_open(reply, supervisor),
                          .running = workers,
                          .fds = g_new0(struct pollfd, FIRST_WORKER + workers),
                          .counters = g_new0(struct weld_counters, workers)};
    supervisor->progress.readers = supervisor->layout.readers;
    supervisor->progress.writers = supervisor->layout.writers;
    supervisor->progress.streamed = !supervisor->layout.both;
    for (int i = 0; i < FIRST_WORKER + workers; i++)
        watch.fds[i] =
            (struct pollfd){.fd = i < FIRST_WORKER ? -1 : supervisor->workers[i - FIRST_WORKER].fd,
                            .events = POLLIN};
    watch.fds[SIGNALS].fd = supervisor->signal_fd;
    watch.fds[OTHER_SIGNALS].fd = supervisor->other_signal_fd;
    if (!supervisor->failed && supervisor->launch)
        supervisor->failed = !begin(&watch, &supervisor->err);
    while (has_more_to_hear(&watch))
        wait_once(&watch);
    supervisor->failed = watch.done < workers;
    if (supervisor->err.status == WELD_LOST)
        supervisor->err.status = WELD_FAILED;

    weld_control_close(&watch.control, supervisor->failed ? &supervisor->err : NULL);
    if (watch.status)
        weld_status_close(watch.status);
    weld_hub_close(watch.hub);
    g_free(watch.counters);
    g_free(watch.fds);
}

int weld_supervisor_finish(struct weld_supervisor *supervisor)
{
    const struct weld_launch *launch = supervisor->launch;
    struct weld_error ignored;
    bool changed;
    g_autofree char *path = supervisor->failed && !launch->to
                                ? weld_claim_resolve(NULL, launch->output, &ignored)
                                : NULL;
    if (path)
        weld_output_recover(path, WELD_RECOVER_AFTER_JOB, &changed, &ignored);
    supervisor->progress.seconds = (double)(weld_now_ns() - supervisor->started_ns) / 1e9;
    int status =
        launch->finish(launch->context, &supervisor->progress, weld_bytes_of(supervisor->result),
                       supervisor->failed ? &supervisor->err : NULL);
    g_string_free(supervisor->brief, true);
    g_string_free(supervisor->result, true);
    return status;
}
