/* Frames between two processes: a type, a head of msgpack fields, and a payload. Calls block. */
#ifndef WELD_CHANNEL_H
#define WELD_CHANNEL_H

#include "proto/base/error.h"
#include "proto/wire/pack.h"
#include <sys/uio.h>

enum weld_frame_type {
    /* Between a client and a daemon. */
    WELD_FRAME_HELLO = 1,
    WELD_FRAME_WELCOME,
    /* From a reader to its writer, and back. */
    WELD_FRAME_MESSAGES,
    WELD_FRAME_CREDIT,
    WELD_FRAME_REPLY,
    WELD_FRAME_BYE,
    /* To the hub. */
    WELD_FRAME_ADD,
    WELD_FRAME_POST,
    WELD_FRAME_COLLECT,
    WELD_FRAME_TICK,
    WELD_FRAME_HOLD_SIGNALS,
    WELD_FRAME_DONE,
    WELD_FRAME_CRASH, /* the head is the plain name of the input, the payload that of the cause */
    /* Anywhere. */
    WELD_FRAME_FAILURE,
};

/* Little-endian. */
struct weld_prefix {
    uint32_t type, head_bytes;
    uint64_t payload_bytes;
};

struct weld_channel {
    int fd;
    /* NULL for a plain socket. With errno set on failure. */
    const struct weld_carrier *carrier;
    void *state;
};

struct weld_carrier {
    bool (*send)(struct weld_channel *channel, const struct iovec *parts, int count);
    bool (*receive)(struct weld_channel *channel, void *out, size_t size);
    /* NULL if polling the descriptor tells. */
    bool (*ready)(struct weld_channel *channel);
    void (*close)(struct weld_channel *channel);
};

/* A received frame. Zero it to start; its memory serves the next one too. */
typedef struct weld_frame {
    enum weld_frame_type type;
    struct weld_bytes head, payload;
    char *memory;
    size_t room;
} weld_frame;

void weld_frame_fini(struct weld_frame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(weld_frame, weld_frame_fini)

struct weld_prefix weld_prefix_of(enum weld_frame_type type, size_t head_bytes,
                                  size_t payload_bytes);

/* The payload is FIRST and then SECOND. HEAD may be NULL. These set errno on failure. */
bool weld_channel_send_parts(struct weld_channel *channel, enum weld_frame_type type,
                             const GString *head, struct weld_bytes first,
                             struct weld_bytes second);
bool weld_channel_send(struct weld_channel *channel, enum weld_frame_type type,
                       const GString *head);
bool weld_channel_send_failure(struct weld_channel *channel, const struct weld_error *failure);
bool weld_channel_receive(struct weld_channel *channel, struct weld_frame *frame);
/* Whether a frame, or the end, has begun to arrive. */
bool weld_channel_ready(struct weld_channel *channel);
void weld_channel_close(struct weld_channel *channel);

void weld_get_failure(const struct weld_frame *frame, struct weld_error *err);

#endif
