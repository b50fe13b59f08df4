/* What passes between the first writer and the further ones. */
#ifndef WELD_HANDOVER_H
#define WELD_HANDOVER_H

#include "server/objects.h"

/* Boxes of the writers' team. */
enum { WELD_BOX_OUTPUT, WELD_BOX_START, WELD_BOX_HANDOVER, WELD_BOX_FIRST_DATASET };

/* First writer: tells where the bytes of a shared dataset go. */
bool weld_handover_share(struct weld_objects *objects, uint64_t id, struct weld_error *err);
/* Further writer: stores a chunk or block of a shared dataset. Chunks are listed in PARKED. */
bool weld_handover_park(struct weld_objects *objects, const struct weld_message *message,
                        GString *parked, struct weld_error *err);
/* Further writer: closes the file, and hands over its kept objects and PARKED. */
bool weld_handover_give(struct weld_objects *objects, const GString *parked, bool sync,
                        struct weld_error *err);
/* First writer: waits for all of that, and enters the parked chunks in their datasets. */
bool weld_handover_take(struct weld_objects *objects, struct weld_error *err);

#endif
