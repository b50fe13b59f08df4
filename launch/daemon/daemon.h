/* `h5weld serve`: takes jobs from clients, and runs their writers. */
#ifndef WELD_DAEMON_H
#define WELD_DAEMON_H

#include "proto/base/error.h"
#include <stdint.h>

struct weld_daemon_options {
    const char *root, *listen;
    const char *status_address, *key_file; /* or NULL */
    uint64_t buffer_bytes;
    int writers; /* for each job; 0: the cores */
};

/* Returns after SIGTERM or SIGINT, once the jobs have ended. Logs to standard error. */
bool weld_daemon_run(const struct weld_daemon_options *options, struct weld_error *err);

#endif
