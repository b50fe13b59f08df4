/* The status socket: read-only HTTP, served by a thread so that it answers whatever else is busy.
 */
#ifndef WELD_STATUS_H
#define WELD_STATUS_H

#include "proto/base/counters.h"
#include "proto/base/error.h"

struct weld_job_status {
    const char *output, *state;
    uint64_t id, behind; /* `behind` is the id of the job that it queues for, or 0 */
    double seconds;
    struct weld_counters counters;
};

struct weld_overview {
    const struct weld_job_status *jobs;
    size_t job_count;
    uint64_t buffer_limit_bytes;
    uint64_t committed, failed, refused_connections, finished_bytes;
    const GQueue *failures; /* of char *, oldest first; may be NULL */
};

struct weld_status_server;

/* NULL on failure. */
struct weld_status_server *weld_status_open(const char *address, struct weld_error *err);
const char *weld_status_address(const struct weld_status_server *server);
void weld_status_show(struct weld_status_server *server, const struct weld_overview *overview);
void weld_status_close(struct weld_status_server *server);

#endif
