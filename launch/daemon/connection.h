/* A connection while the daemon's loop has it: small frames, and nothing blocks. */
#ifndef WELD_CONNECTION_H
#define WELD_CONNECTION_H

#include "proto/transport/hello.h"
#include "proto/transport/tls.h"
#include <uv.h>

struct weld_connection;
/* FRAME is NULL if the peer has left or sent nonsense. The callback may close the connection. */
typedef void weld_frame_fn(struct weld_connection *connection, const struct weld_frame *frame);

struct weld_connection {
    uv_poll_t watcher;
    struct weld_channel channel;
    weld_frame_fn *on_frame;
    void *owner;
    uint64_t heard_ms;
    size_t filled;
    struct {
        struct weld_prefix prefix;
        char head[WELD_MAX_HELLO_BYTES];
    } incoming;
};

/* Takes over FD. TLS may be NULL. */
struct weld_connection *weld_connection_open(uv_loop_t *loop, int fd, SSL_CTX *tls,
                                             weld_frame_fn *on_frame, void *owner);
/* Stops reading: what follows is for a writer. */
void weld_connection_pause(struct weld_connection *connection);
void weld_connection_close(struct weld_connection *connection);

#endif
