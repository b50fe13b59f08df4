/* What must wait until all writers' objects have been joined. Readers note it; the leader does it.
 */
#ifndef WELD_LATE_H
#define WELD_LATE_H

#include "proto/wire/sink.h"

/* A sink that only records its messages, each followed by its payload. */
struct weld_recorder {
    struct weld_sink sink;
    GString *bytes;
};

void weld_recorder_init(struct weld_recorder *recorder);
void weld_recorder_fini(struct weld_recorder *recorder);

/* Calls PLAY on each recorded message. */
typedef bool weld_play_fn(void *context, const struct weld_message *message,
                          struct weld_error *err);
bool weld_replay(struct weld_bytes recorded, weld_play_fn *play, void *context,
                 struct weld_error *err);

#endif
