/* A connection while the daemon's loop has it. */
#include "launch/daemon/connection.h"
#include "proto/transport/address.h"
#include <errno.h>
#include <openssl/err.h>
#include <unistd.h>

enum { NOTHING_YET = -1, MOST_READS_IN_A_ROW = 64 };

/* 0 at the end, or on failure. */
static ssize_t read_some(struct weld_channel *channel, void *out, size_t size)
{
    if (!channel->carrier) {
        ssize_t got = read(channel->fd, out, size);
        return got >= 0 ? got : errno == EAGAIN ? NOTHING_YET : 0;
    }
    ERR_clear_error();
    int got = SSL_read(channel->state, out, (int)size);
    return got > 0                                                     ? got
           : SSL_get_error(channel->state, got) == SSL_ERROR_WANT_READ ? NOTHING_YET
                                                                       : 0;
}

static void on_readable(uv_poll_t *watcher, int status, int events [[maybe_unused]])
{
    struct weld_connection *connection = watcher->data;
    const struct weld_prefix *prefix = &connection->incoming.prefix;
    for (int reads = 0; status >= 0 && reads < MOST_READS_IN_A_ROW; reads++) {
        bool has_prefix = connection->filled >= sizeof *prefix;
        size_t head = has_prefix ? GUINT32_FROM_LE(prefix->head_bytes) : 0;
        if (has_prefix && (head > sizeof connection->incoming.head || prefix->payload_bytes))
            break;
        size_t wanted = sizeof *prefix + head - connection->filled;
        if (wanted == 0) {
            connection->filled = 0;
            connection->heard_ms = uv_now(watcher->loop);
            connection->on_frame(connection,
                                 &(struct weld_frame){.type = GUINT32_FROM_LE(prefix->type),
                                                      .head = {connection->incoming.head, head}});
            return;
        }
        ssize_t got = read_some(&connection->channel,
                                (char *)&connection->incoming + connection->filled, wanted);
        if (got == NOTHING_YET)
            return;
        if (got == 0)
            break;
        connection->filled += got;
    }
    connection->on_frame(connection, NULL);
}

struct weld_connection *weld_connection_open(uv_loop_t *loop, int fd, SSL_CTX *tls,
                                             weld_frame_fn *on_frame, void *owner)
{
    struct weld_connection *connection = g_new(struct weld_connection, 1);
    *connection = (struct weld_connection){
        .channel.fd = fd, .on_frame = on_frame, .owner = owner, .heard_ms = uv_now(loop)};
    weld_socket_tune(fd);
    if (tls)
        weld_tls_wrap(&connection->channel, tls, true);
    uv_poll_init(loop, &connection->watcher, fd);
    connection->watcher.data = connection;
    uv_poll_start(&connection->watcher, UV_READABLE, on_readable);
    return connection;
}

void weld_connection_pause(struct weld_connection *connection)
{
    uv_poll_stop(&connection->watcher);
}

static void on_closed(uv_handle_t *watcher)
{
    g_free(watcher->data);
}

void weld_connection_close(struct weld_connection *connection)
{
    uv_close((uv_handle_t *)&connection->watcher, on_closed);
    weld_channel_close(&connection->channel);
}
