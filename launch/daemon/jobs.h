/* The daemon's jobs: gathering their connections, taking turns on outputs, and ending them. */
#ifndef WELD_DAEMON_JOBS_H
#define WELD_DAEMON_JOBS_H

#include "launch/daemon/connection.h"
#include "launch/daemon/daemon.h"
#include "server/status.h"
#include <stdatomic.h>

struct weld_jobs {
    uv_loop_t *loop;
    struct weld_daemon_options options; /* with the root resolved */
    GQueue all;                         /* in order of arrival */
    GQueue failures;
    struct weld_overview totals;
    _Atomic uint64_t *credit_bytes; /* shared with the writers */
    bool draining;
};

/* Takes over CONNECTION if it succeeds. */
bool weld_jobs_admit(struct weld_jobs *jobs, struct weld_connection *connection,
                     const struct weld_hello *hello, struct weld_error *err);
/* Call it after SIGCHLD, and a few times a second. */
void weld_jobs_step(struct weld_jobs *jobs);
/* Ends the jobs that wait, and with RUNNING_TOO those that run, because the daemon is stopping. */
void weld_jobs_cancel(struct weld_jobs *jobs, bool running_too);
void weld_jobs_show(struct weld_jobs *jobs, struct weld_status_server *status);

void weld_daemon_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
