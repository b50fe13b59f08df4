/* A client's control connection to a daemon: each side learns that the other is alive. */
#ifndef WELD_CONTROL_H
#define WELD_CONTROL_H

#include "proto/base/counters.h"
#include "proto/transport/hello.h"

struct weld_control {
    const char *address; /* NULL unless it is open */
    struct weld_channel channel;
    uint64_t heard_ns, next_beat_ns;
};

bool weld_control_open(struct weld_control *control, const char *address, const char *key_file,
                       const struct weld_hello *hello, struct weld_error *err);
/* Call it a few times a second. Fails, and closes, if the daemon has ended the job or is lost. */
bool weld_control_step(struct weld_control *control, const char *state,
                       const struct weld_counters *counters, bool committing,
                       struct weld_error *err);
/* Tells of FAILURE unless it is NULL, and waits a while for the daemon to clean up. */
void weld_control_close(struct weld_control *control, const struct weld_error *failure);

#endif
