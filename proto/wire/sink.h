/* Where a reader's messages go: a writer in this process, or a transport to one. */
#ifndef WELD_SINK_H
#define WELD_SINK_H

#include "proto/wire/message.h"

struct weld_sink {
    /* Borrows MESSAGE until it returns. Appends the reply, if the kind has one, to REPLY, which may
     * be NULL. A transport may report a failure at a later call. After one, only close the sink. */
    bool (*apply)(struct weld_sink *sink, const struct weld_message *message, GString *reply,
                  struct weld_error *err);
    /* NULL unless the writer is in this process. H5Ocopy of FROM_NAME in the input's group FROM to
     * PLACE (parent, name; or, unnamed and kept, id), for a subtree known to hold nothing that
     * H5Ocopy breaks. Sets *COPIED to false, and does nothing, if the output's format rules it out.
     */
    bool (*copy_tree)(struct weld_sink *sink, hid_t from, const char *from_name,
                      const struct weld_message *place, bool *copied, struct weld_error *err);
    void (*close)(struct weld_sink *sink);
};

static inline bool weld_send(struct weld_sink *sink, const struct weld_message *message,
                             struct weld_error *err)
{
    return sink->apply(sink, message, NULL, err);
}

#endif
