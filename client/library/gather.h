/* The gatherer stands between all ranks' puts and the output. It makes each dataset once, passes
 * whole chunks on, assembles those that straddle blocks, and checks the dump before it commits.
 *
 * Ranks speak to it in the writers' messages, with paths for names:
 * - WELD_OPEN begins a rank's part of a dump.
 * - WELD_DATASET proposes a layout; its payload is the block's start and count. With WELD_APPEND
 * the first axis is one new step; with WELD_EXISTING values are added. The reply to the WELD_FLUSH
 * that follows is the dataset's id, its step, and the layout that holds.
 * - WELD_CHUNK is a whole chunk, and WELD_VALUES part of one.
 * - WELD_FIND names the object of the WELD_ATTRIBUTE that follows.
 * - WELD_COMMENT tells of a failure on the rank, and WELD_UNNAMED gives its counters.
 * - WELD_COMMIT's reply is the report.
 * Each reply begins with the dump's failure, or none. Applying a message never fails. */
#ifndef WELD_GATHER_H
#define WELD_GATHER_H

#include "proto/transport/team.h"
#include "proto/wire/sink.h"

/* The way to a writer, for one dump at a time. */
struct weld_outlet {
    struct weld_sink *(*open)(struct weld_outlet *outlet, const char *name, struct weld_team *team,
                              struct weld_error *err);
    /* FAILURE is NULL after a commit. */
    void (*close)(struct weld_outlet *outlet, const struct weld_error *failure);
};

struct weld_gatherer;

struct weld_gatherer *weld_gatherer_open(struct weld_outlet *outlet, int ranks,
                                         uint64_t buffer_bytes);
/* The gatherer owns it; closing it says that the rank has left. */
struct weld_sink *weld_gatherer_sink(struct weld_gatherer *gatherer, int rank);
/* A commit is done once every rank has asked for it or left. Until then its reply is empty, and
 * this is NULL; afterwards this is the reply, for all. */
const GString *weld_gatherer_verdict(const struct weld_gatherer *gatherer);
void weld_gatherer_close(struct weld_gatherer *gatherer);

#endif
