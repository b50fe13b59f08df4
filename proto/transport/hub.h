/* A job's counters and mailboxes. It does no I/O: requests come in, and replies go to a callback.
 */
#ifndef WELD_HUB_H
#define WELD_HUB_H

#include "proto/transport/channel.h"

struct weld_hub;

/* A reply's head is the counter's earlier value, or the size of each post; the posts follow. */
typedef void weld_hub_reply_fn(void *context, int member, const GString *head,
                               struct weld_bytes payload);

struct weld_hub *weld_hub_open(weld_hub_reply_fn *reply, void *context);
void weld_hub_close(struct weld_hub *hub);
/* False, having done nothing, if FRAME is not an ADD, POST or COLLECT. */
bool weld_hub_handle(struct weld_hub *hub, int member, const struct weld_frame *frame);

#endif
