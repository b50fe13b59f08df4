/* Messages over a channel. */
#include "proto/transport/stream.h"
#include <errno.h>

enum { BATCH_BYTES = 128 << 10, COPIED_PAYLOAD_BYTES = 32 << 10 };

struct stream {
    struct weld_sink sink;
    struct weld_channel *channel;
    struct weld_team *team;
    const char *daemon;
    GString *head, *payload;
    struct weld_frame answer;
    uint64_t credit_bytes, in_flight_bytes;
    bool committing;
};

bool weld_fail_writer_lost(struct weld_error *err, const char *daemon, bool committing)
{
    return weld_fail_lost(
        err, "lost %s%s (%s); %s", daemon ? "the daemon at " : "a writer", daemon ? daemon : "",
        g_strerror(errno),
        committing ? "the job may have been committed; with --append it is safe to run again"
                   : "the job was not committed, and is safe to run again");
}

static bool take_answer(struct stream *stream, struct weld_error *err)
{
    uint64_t started_ns = weld_now_ns();
    if (!weld_channel_receive(stream->channel, &stream->answer))
        return weld_fail_writer_lost(err, stream->daemon, stream->committing);
    stream->team->counters.reader_wait_ns += weld_now_ns() - started_ns;
    if (stream->answer.type == WELD_FRAME_FAILURE) {
        weld_get_failure(&stream->answer, err);
        return false;
    }
    struct weld_cursor in = weld_cursor_on(stream->answer.head);
    uint64_t applied = weld_get_up_to(&in, stream->in_flight_bytes), granted = weld_get_uint(&in);
    stream->in_flight_bytes -= applied;
    stream->credit_bytes = MIN(granted, stream->team->buffer_bytes / 4);
    weld_count_buffer(&stream->team->counters, -(int64_t)applied);
    return !in.bad || weld_fail(err, "the writer sent a malformed frame");
}

/* A frame that is larger than the credit passes alone. */
static bool send_batch(struct stream *stream, struct weld_bytes last_payload,
                       struct weld_error *err)
{
    uint64_t size = stream->head->len + stream->payload->len + last_payload.size;
    while (stream->in_flight_bytes > 0 && (stream->in_flight_bytes + size > stream->credit_bytes ||
                                           weld_channel_ready(stream->channel)))
        if (!take_answer(stream, err))
            return false;
    uint64_t started_ns = weld_now_ns();
    stream->in_flight_bytes += size;
    weld_count_buffer(&stream->team->counters, (int64_t)size);
    if (!weld_channel_send_parts(stream->channel, WELD_FRAME_MESSAGES, stream->head,
                                 weld_bytes_of(stream->payload), last_payload)) {
        /* The writer may have said why before it left. */
        while (take_answer(stream, err))
            ;
        return false;
    }
    stream->team->counters.network_ns += weld_now_ns() - started_ns;
    g_string_truncate(stream->head, 0);
    g_string_truncate(stream->payload, 0);
    return true;
}

static bool apply(struct weld_sink *sink, const struct weld_message *message, GString *reply,
                  struct weld_error *err)
{
    struct stream *stream = (struct stream *)sink;
    bool has_reply = weld_kind_has_reply(message->kind);
    if (message->payload.size > WELD_MAX_CHUNK_BYTES)
        return weld_fail(err, "values of one chunk are over the limit of 4 GiB");
    weld_put_message(stream->head, message);
    stream->committing = message->kind == WELD_COMMIT;
    if (!has_reply && message->payload.size < COPIED_PAYLOAD_BYTES &&
        stream->head->len + stream->payload->len <
            MIN(BATCH_BYTES, stream->team->buffer_bytes / 8)) {
        weld_put_raw(stream->payload, message->payload);
        return true;
    }
    if (!send_batch(stream, message->payload, err))
        return false;
    while (has_reply && stream->in_flight_bytes > 0)
        if (!take_answer(stream, err))
            return false;
    if (has_reply && reply)
        weld_put_raw(reply, stream->answer.payload);
    return true;
}

static void close_stream(struct weld_sink *sink)
{
    struct stream *stream = (struct stream *)sink;
    /* MPI complains of answers that were never received. */
    while (!stream->daemon && stream->in_flight_bytes > 0 &&
           take_answer(stream, &(struct weld_error){0}))
        ;
    weld_channel_send(stream->channel, WELD_FRAME_BYE, NULL);
    g_string_free(stream->head, true);
    g_string_free(stream->payload, true);
    weld_frame_fini(&stream->answer);
    g_free(stream);
}

struct weld_sink *weld_stream_open(struct weld_channel *channel, struct weld_team *team,
                                   const char *daemon)
{
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){.sink = {.apply = apply, .close = close_stream},
                              .channel = channel,
                              .team = team,
                              .daemon = daemon,
                              .head = g_string_new(NULL),
                              .payload = g_string_new(NULL)};
    return &stream->sink;
}

bool weld_stream_apply(const struct weld_frame *frame, struct weld_sink *sink, GString *reply,
                       bool *replied, struct weld_error *err)
{
    struct weld_cursor in = weld_cursor_on(frame->head), payloads = weld_cursor_on(frame->payload);
    struct weld_message message;
    struct weld_message_room room;
    for (*replied = false; weld_cursor_more(&in); *replied = weld_kind_has_reply(message.kind)) {
        if (!weld_get_message(&in, &message, &room, err))
            return false;
        message.payload = weld_get_raw(&payloads, message.payload.size);
        if (payloads.bad || *replied)
            return weld_fail(err, "malformed frame");
        if (!sink->apply(sink, &message, reply, err))
            return false;
    }
    return payloads.at == payloads.size || weld_fail(err, "malformed frame");
}

bool weld_stream_answer(struct weld_channel *channel, uint64_t applied_bytes, uint64_t credit_bytes,
                        const GString *reply)
{
    g_autoptr(GString) head = g_string_new(NULL);
    weld_put_uint(head, applied_bytes);
    weld_put_uint(head, credit_bytes);
    return weld_channel_send_parts(channel, reply ? WELD_FRAME_REPLY : WELD_FRAME_CREDIT, head,
                                   reply ? weld_bytes_of(reply) : (struct weld_bytes){0},
                                   (struct weld_bytes){0});
}

bool weld_stream_serve(struct weld_channel *channel, const struct weld_frame *frame,
                       struct weld_sink *sink, uint64_t credit_bytes, struct weld_error *err)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    bool replied;
    if (frame->type != WELD_FRAME_MESSAGES)
        return weld_fail(err, "malformed frame");
    if (!weld_stream_apply(frame, sink, reply, &replied, err))
        return false;
    return weld_stream_answer(channel, frame->head.size + frame->payload.size, credit_bytes,
                              replied ? reply : NULL) ||
           weld_fail_lost(err, "lost a reader");
}
