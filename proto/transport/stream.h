/* Messages over a channel: batched into frames, and sent only against the writer's credit. */
#ifndef WELD_STREAM_H
#define WELD_STREAM_H

#include "proto/transport/team.h"
#include "proto/wire/sink.h"

/* The reader's end. It borrows CHANNEL and TEAM. DAEMON is the writer's address, or NULL. */
struct weld_sink *weld_stream_open(struct weld_channel *channel, struct weld_team *team,
                                   const char *daemon);

/* Says that the writer is gone, with errno as the cause, and what became of the job. */
bool weld_fail_writer_lost(struct weld_error *err, const char *daemon, bool committing);

/* Applies the messages of a WELD_FRAME_MESSAGES. Only the last may have a reply, which goes in
 * REPLY; *REPLIED tells. Takes any bytes safely. */
bool weld_stream_apply(const struct weld_frame *frame, struct weld_sink *sink, GString *reply,
                       bool *replied, struct weld_error *err);

/* Says that APPLIED_BYTES have left the wire, and lets the reader have CREDIT_BYTES in flight.
 * REPLY may be NULL. */
bool weld_stream_answer(struct weld_channel *channel, uint64_t applied_bytes, uint64_t credit_bytes,
                        const GString *reply);

/* The writer's end: both of those. */
bool weld_stream_serve(struct weld_channel *channel, const struct weld_frame *frame,
                       struct weld_sink *sink, uint64_t credit_bytes, struct weld_error *err);

#endif
