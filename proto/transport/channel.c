/* Frames between two processes. */
#include "proto/transport/channel.h"
#include "proto/base/io.h"
#include "proto/base/limits.h"
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

struct weld_prefix weld_prefix_of(enum weld_frame_type type, size_t head_bytes,
                                  size_t payload_bytes)
{
    return (struct weld_prefix){GUINT32_TO_LE(type), GUINT32_TO_LE(head_bytes),
                                GUINT64_TO_LE(payload_bytes)};
}

static bool send_plain(int fd, struct iovec *parts, int count)
{
    while (count > 0) {
        ssize_t sent =
            sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        size_t left = MAX(sent, 0);
        for (; count > 0 && left >= parts->iov_len; count--)
            left -= parts++->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + left, parts->iov_len - left};
    }
    return true;
}

bool weld_channel_send_parts(struct weld_channel *channel, enum weld_frame_type type,
                             const GString *head, struct weld_bytes first, struct weld_bytes second)
{
    struct weld_prefix prefix =
        weld_prefix_of(type, head ? head->len : 0, first.size + second.size);
    struct iovec parts[] = {{&prefix, sizeof prefix},
                            {head ? head->str : NULL, head ? head->len : 0},
                            {(void *)first.data, first.size},
                            {(void *)second.data, second.size}};
    return channel->carrier ? channel->carrier->send(channel, parts, 4)
                            : send_plain(channel->fd, parts, 4);
}

bool weld_channel_send(struct weld_channel *channel, enum weld_frame_type type, const GString *head)
{
    return weld_channel_send_parts(channel, type, head, (struct weld_bytes){0},
                                   (struct weld_bytes){0});
}

bool weld_channel_send_failure(struct weld_channel *channel, const struct weld_error *failure)
{
    g_autoptr(GString) head = g_string_new(NULL);
    weld_put_uint(head, failure->status);
    weld_put_text(head, failure->message);
    return weld_channel_send(channel, WELD_FRAME_FAILURE, head);
}

void weld_get_failure(const struct weld_frame *frame, struct weld_error *err)
{
    struct weld_cursor in = weld_cursor_on(frame->head);
    int status = (int)weld_get_up_to(&in, 255);
    weld_error_set(err, WELD_CAUSE_GIVEN, "%s", weld_get_text(&in));
    err->status = MAX(status, WELD_FAILED);
}

static bool receive(struct weld_channel *channel, void *out, size_t size)
{
    if (channel->carrier)
        return channel->carrier->receive(channel, out, size);
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(channel->fd, (char *)out + done, size - done, MSG_WAITALL);
        if (got == 0)
            errno = ECONNRESET;
        if (got <= 0 && errno != EINTR)
            return false;
        done += MAX(got, 0);
    }
    return true;
}

bool weld_channel_receive(struct weld_channel *channel, struct weld_frame *frame)
{
    struct weld_prefix prefix;
    if (!receive(channel, &prefix, sizeof prefix))
        return false;
    uint64_t head = GUINT32_FROM_LE(prefix.head_bytes),
             payload = GUINT64_FROM_LE(prefix.payload_bytes);
    if (head > WELD_MAX_HEAD_BYTES || payload > WELD_MAX_PAYLOAD_BYTES) {
        errno = EMSGSIZE;
        return false;
    }
    /* Pages cost nothing until the peer has really sent their bytes. */
    if (head + payload >= frame->room) {
        weld_frame_fini(frame);
        if (!(frame->memory = g_try_malloc(head + payload + 1)))
            return false;
        frame->room = head + payload + 1;
    }
    frame->type = GUINT32_FROM_LE(prefix.type);
    frame->head = (struct weld_bytes){frame->memory, head};
    frame->payload = (struct weld_bytes){frame->memory + head, payload};
    return receive(channel, frame->memory, head + payload);
}

bool weld_channel_ready(struct weld_channel *channel)
{
    if (channel->carrier && channel->carrier->ready)
        return channel->carrier->ready(channel);
    return poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, 0) > 0;
}

void weld_channel_close(struct weld_channel *channel)
{
    if (channel->carrier)
        channel->carrier->close(channel);
    channel->carrier = NULL;
    weld_fd_close(&channel->fd);
}

void weld_frame_fini(struct weld_frame *frame)
{
    g_clear_pointer(&frame->memory, g_free);
    frame->room = 0;
}
