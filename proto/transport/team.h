/* How the processes of one job agree. All of it goes through the job's hub, which does no HDF5
 * work and so always answers. Waits block. If the job fails elsewhere, a call fails or the process
 * is ended; it never hangs. */
#ifndef WELD_TEAM_H
#define WELD_TEAM_H

#include "proto/base/counters.h"
#include "proto/transport/channel.h"
#include <stdatomic.h>

/* The readers are one team and the writers another, each with its own counters and boxes. */
struct weld_team {
    int rank, size;
    bool of_writers;
    uint64_t buffer_bytes;         /* this member's share of --buffer */
    struct weld_counters counters; /* this member's own */
    struct weld_channel *hub;      /* NULL for a team of one that needs no other process */
    /* Counter 0, if the team shares memory: it is the busiest, and this saves the round trip. */
    _Atomic uint64_t *first_counter;

    uint64_t round; /* counts collective calls */
    const char *state;
    uint64_t next_tick_ns, own_counter;
};

/* Adds AMOUNT to a counter that starts at 0, and gives its value before. Keys from
 * WELD_FIRST_ROUND_KEY up, for counters and boxes, belong to the collective calls. */
#define WELD_FIRST_ROUND_KEY ((uint64_t)1 << 63)
bool weld_team_add(struct weld_team *team, uint64_t counter, uint64_t amount, uint64_t *before,
                   struct weld_error *err);
bool weld_team_post(struct weld_team *team, uint64_t box, struct weld_bytes bytes,
                    struct weld_error *err);
/* Waits until BOX holds POSTS posts, and returns them as GBytes in order of their
 * senders' ranks; NULL on failure. The box is emptied after COLLECTORS calls, or, if 0, never. */
GPtrArray *weld_team_collect(struct weld_team *team, uint64_t box, int posts, int collectors,
                             struct weld_error *err);

/* Collective: every member makes these calls in the same order. */

/* Everyone's bytes, as GBytes by rank; NULL on failure. Also a barrier. */
GPtrArray *weld_team_share(struct weld_team *team, struct weld_bytes mine, struct weld_error *err);
/* As that, but only rank 0 waits and gets them. The others get an empty array. */
GPtrArray *weld_team_gather(struct weld_team *team, struct weld_bytes mine, struct weld_error *err);
bool weld_team_barrier(struct weld_team *team, struct weld_error *err);
/* Runs tasks 0 to COUNT - 1, each on whichever member is free, in rising order on each. Members
 * take runs of tasks that shrink towards the end. Returns when none is left: it is no barrier. */
typedef bool weld_task_fn(void *context, size_t task, struct weld_error *err);
bool weld_team_run(struct weld_team *team, size_t count, weld_task_fn *run, void *context,
                   struct weld_error *err);

/* Cheap, and to be called often: now and then it sends the counters to the hub. */
void weld_team_tick(struct weld_team *team);
/* One word for the progress line and the status socket, such as "scanning". */
void weld_team_state(struct weld_team *team, const char *state);
/* Once this returns, a signal no longer ends the job: it is about to commit. */
bool weld_team_hold_signals(struct weld_team *team, struct weld_error *err);

/* The head of a WELD_FRAME_TICK. */
void weld_put_tick(GString *out, const char *state, const struct weld_counters *counters);

#endif
