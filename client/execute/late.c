/* Recorded messages. */
#include "client/execute/late.h"

static bool record(struct weld_sink *sink, const struct weld_message *message,
                   GString *reply [[maybe_unused]], struct weld_error *err [[maybe_unused]])
{
    GString *bytes = ((struct weld_recorder *)sink)->bytes;
    weld_put_message(bytes, message);
    weld_put_raw(bytes, message->payload);
    return true;
}

void weld_recorder_init(struct weld_recorder *recorder)
{
    *recorder = (struct weld_recorder){.sink.apply = record, .bytes = g_string_new(NULL)};
}

void weld_recorder_fini(struct weld_recorder *recorder)
{
    g_string_free(recorder->bytes, true);
}

bool weld_replay(struct weld_bytes recorded, weld_play_fn *play, void *context,
                 struct weld_error *err)
{
    struct weld_message message;
    struct weld_message_room room;
    for (struct weld_cursor in = weld_cursor_on(recorded); weld_cursor_more(&in);) {
        if (!weld_get_message(&in, &message, &room, err))
            return false;
        message.payload = weld_get_raw(&in, message.payload.size);
        if (!play(context, &message, err))
            return false;
    }
    return true;
}
