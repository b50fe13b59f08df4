/* How a connection to a daemon begins. A job has one connection for control and one per reader. */
#ifndef WELD_HELLO_H
#define WELD_HELLO_H

#include "proto/transport/channel.h"

enum { WELD_MAX_HELLO_BYTES = 8192 };

struct weld_hello {
    const char *job; /* a random name that the job's connections share */
    const char *output;
    int readers, reader; /* -1 for the control connection */
    bool one_writer;
};

/* Connects, and waits to be welcomed. KEY_FILE may be NULL. */
bool weld_hello_connect(const char *address, const char *key_file, const struct weld_hello *hello,
                        struct weld_channel *channel, struct weld_error *err);
/* Takes any bytes safely; the result points into them. */
bool weld_get_hello(struct weld_bytes head, struct weld_hello *hello, struct weld_error *err);

#endif
