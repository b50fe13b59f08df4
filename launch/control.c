/* A client's control connection to a daemon. */
#include "launch/control.h"
#include "proto/transport/stream.h"
#include <errno.h>
#include <sys/socket.h>

enum { BEAT_NS = 250000000, SILENT_SECONDS = 30, FAREWELL_SECONDS = 5 };

bool weld_control_open(struct weld_control *control, const char *address, const char *key_file,
                       const struct weld_hello *hello, struct weld_error *err)
{
    if (!weld_hello_connect(address, key_file, hello, &control->channel, err)) {
        weld_channel_close(&control->channel);
        return false;
    }
    setsockopt(control->channel.fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){FAREWELL_SECONDS, 0},
               sizeof(struct timeval));
    control->address = address;
    control->heard_ns = weld_now_ns();
    return true;
}

static bool listen_and_beat(struct weld_control *control, const char *state,
                            const struct weld_counters *counters, struct weld_frame *frame)
{
    for (; weld_channel_ready(&control->channel); control->heard_ns = weld_now_ns())
        if (!weld_channel_receive(&control->channel, frame) || frame->type == WELD_FRAME_FAILURE)
            return false;
    if (weld_now_ns() >= control->next_beat_ns) {
        g_autoptr(GString) head = g_string_new(NULL);
        weld_put_tick(head, state, counters);
        weld_channel_send(&control->channel, WELD_FRAME_TICK, head);
        control->next_beat_ns = weld_now_ns() + BEAT_NS;
    }
    errno = ETIMEDOUT;
    return weld_now_ns() - control->heard_ns < SILENT_SECONDS * UINT64_C(1000000000);
}

bool weld_control_step(struct weld_control *control, const char *state,
                       const struct weld_counters *counters, bool committing,
                       struct weld_error *err)
{
    g_auto(weld_frame) frame = {0};
    if (listen_and_beat(control, state, counters, &frame))
        return true;
    if (frame.type == WELD_FRAME_FAILURE)
        weld_get_failure(&frame, err);
    else
        weld_fail_writer_lost(err, control->address, committing);
    weld_channel_close(&control->channel);
    control->address = NULL;
    return false;
}

void weld_control_close(struct weld_control *control, const struct weld_error *failure)
{
    if (!control->address)
        return;
    g_auto(weld_frame) frame = {0};
    uint64_t deadline_ns = weld_now_ns() + FAREWELL_SECONDS * UINT64_C(1000000000);
    if (failure ? weld_channel_send_failure(&control->channel, failure)
                : weld_channel_send(&control->channel, WELD_FRAME_BYE, NULL))
        while (weld_now_ns() < deadline_ns && weld_channel_receive(&control->channel, &frame))
            ;
    weld_channel_close(&control->channel);
    control->address = NULL;
}
