/* The daemon's loop: listening, greeting, and stopping. It never calls HDF5. */
#include "launch/daemon/jobs.h"
#include "proto/base/io.h"
#include "proto/transport/address.h"
#include "server/claim.h"
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/un.h>

enum { STEP_MS = 200, HELLO_MS = 10000, DRAIN_MS = 20000, MOST_STRANGERS = 2048 };

struct daemon {
    uv_loop_t loop;
    uv_poll_t listener;
    uv_timer_t timer;
    uv_signal_t signals[3];
    int listening_fd;
    SSL_CTX *tls;
    struct weld_status_server *status;
    struct weld_jobs jobs;
    GQueue strangers; /* connections that have not said hello, oldest first */
    unsigned most_strangers;
    uint64_t deadline_ms;
};

static void tell_systemd(const char *news)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    if (!path || g_strlcpy(name.sun_path, path, sizeof name.sun_path) >= sizeof name.sun_path)
        return;
    if (path[0] == '@')
        name.sun_path[0] = '\0';
    weld_fd fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, news, strlen(news), 0, (struct sockaddr *)&name,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

static void turn_away(struct daemon *daemon, struct weld_connection *stranger)
{
    g_queue_remove(&daemon->strangers, stranger);
    weld_connection_close(stranger);
    daemon->jobs.totals.refused_connections++;
}

static void on_hello(struct weld_connection *connection, const struct weld_frame *frame)
{
    struct daemon *daemon = connection->owner;
    struct weld_hello hello;
    struct weld_error err;
    if (!frame || frame->type != WELD_FRAME_HELLO) {
        turn_away(daemon, connection);
    } else if (!weld_get_hello(frame->head, &hello, &err) ||
               !weld_jobs_admit(&daemon->jobs, connection, &hello, &err)) {
        weld_daemon_log("refused: %s", err.message);
        weld_channel_send_failure(&connection->channel, &err);
        turn_away(daemon, connection);
    } else {
        g_queue_remove(&daemon->strangers, connection);
        weld_channel_send(&connection->channel, WELD_FRAME_WELCOME, NULL);
        weld_jobs_step(&daemon->jobs);
    }
}

static void on_knock(uv_poll_t *listener, int status [[maybe_unused]], int events [[maybe_unused]])
{
    struct daemon *daemon = listener->loop->data;
    int fd = accept4(daemon->listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0)
        g_queue_push_tail(&daemon->strangers,
                          weld_connection_open(&daemon->loop, fd, daemon->tls, on_hello, daemon));
    else if (errno == EMFILE || errno == ENFILE)
        uv_poll_stop(listener); /* until the next step */
    if (daemon->strangers.length > daemon->most_strangers)
        turn_away(daemon, daemon->strangers.head->data);
}

static void step(struct daemon *daemon)
{
    uint64_t now_ms = uv_now(&daemon->loop);
    while (daemon->strangers.head &&
           now_ms - ((struct weld_connection *)daemon->strangers.head->data)->heard_ms > HELLO_MS)
        turn_away(daemon, daemon->strangers.head->data);
    uv_poll_start(&daemon->listener, UV_READABLE, on_knock);
    if (daemon->jobs.draining)
        weld_jobs_cancel(&daemon->jobs, now_ms >= daemon->deadline_ms);
    weld_jobs_step(&daemon->jobs);
    if (daemon->status)
        weld_jobs_show(&daemon->jobs, daemon->status);
    if (daemon->jobs.draining && daemon->jobs.all.length == 0)
        uv_stop(&daemon->loop);
}

static void on_timer(uv_timer_t *timer)
{
    step(timer->loop->data);
}

static void on_signal(uv_signal_t *handle, int signal)
{
    struct daemon *daemon = handle->loop->data;
    if (signal != SIGCHLD) {
        /* A second signal means now. */
        daemon->deadline_ms = uv_now(&daemon->loop) + (daemon->jobs.draining ? 0 : DRAIN_MS);
        daemon->jobs.draining = true;
        weld_daemon_log("stopping; %u jobs to end", daemon->jobs.all.length);
        tell_systemd("STOPPING=1");
    }
    step(daemon);
}

static int recover_if_log(const char *path, const struct stat *about [[maybe_unused]], int kind,
                          struct FTW *place)
{
    g_autofree char *name = kind == FTW_F ? weld_output_of_log(path + place->base) : NULL;
    if (!name)
        return 0;
    g_autofree char *output = g_strdup_printf("%.*s%s", place->base, path, name);
    struct weld_error err;
    bool changed = false;
    if (!g_file_test(output, G_FILE_TEST_IS_SYMLINK) &&
        !weld_output_recover(output, WELD_RECOVER_IN_DAEMON, &changed, &err))
        weld_daemon_log("%s: %s", output, err.message);
    else if (changed)
        weld_daemon_log("%s: recovered", output);
    return 0;
}

static void close_handle(uv_handle_t *handle, void *context [[maybe_unused]])
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void serve(struct daemon *daemon, const char *address)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    daemon->most_strangers = MIN(MOST_STRANGERS, files.rlim_max / 2);
    signal(SIGPIPE, SIG_IGN);
    uv_loop_init(&daemon->loop);
    daemon->loop.data = daemon;
    uv_poll_init(&daemon->loop, &daemon->listener, daemon->listening_fd);
    uv_timer_init(&daemon->loop, &daemon->timer);
    uv_timer_start(&daemon->timer, on_timer, STEP_MS, STEP_MS);
    const int numbers[] = {SIGTERM, SIGINT, SIGCHLD};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
    step(daemon);
    printf("listening on %s\n", address);
    if (daemon->status)
        weld_daemon_log("status on %s", weld_status_address(daemon->status));
    fflush(stdout);
    tell_systemd("READY=1");
    uv_run(&daemon->loop, UV_RUN_DEFAULT);

    while (daemon->strangers.head)
        turn_away(daemon, daemon->strangers.head->data);
    uv_walk(&daemon->loop, close_handle, NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    g_queue_clear_full(&daemon->jobs.failures, g_free);
}

bool weld_daemon_run(const struct weld_daemon_options *options, struct weld_error *err)
{
    g_autofree char *root = realpath(options->root, NULL), *address = NULL;
    if (!root || !g_file_test(root, G_FILE_TEST_IS_DIR))
        return weld_fail(err, "%s: the root is not a folder", options->root);
    struct daemon daemon = {.jobs = {.loop = &daemon.loop, .options = *options}};
    daemon.jobs.options.root = root;
    daemon.jobs.options.writers =
        options->writers ? options->writers : (int)uv_available_parallelism();
    daemon.jobs.credit_bytes =
        mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (daemon.jobs.credit_bytes == MAP_FAILED)
        return weld_fail_errno(err, "share memory");
    bool local = weld_address_is_local(options->listen);
    weld_fd fd = daemon.listening_fd = weld_address_listen(options->listen, false, &address, err);
    bool ok = fd >= 0 && (local || (daemon.tls = weld_tls_open(options->key_file, true, err))) &&
              (!options->status_address ||
               (daemon.status = weld_status_open(options->status_address, err)));
    if (ok) {
        nftw(root, recover_if_log, 16, FTW_PHYS);
        serve(&daemon, address);
    }
    if (fd >= 0 && local)
        unlink(address);
    if (daemon.status)
        weld_status_close(daemon.status);
    SSL_CTX_free(daemon.tls);
    return ok;
}
