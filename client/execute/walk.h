/* Copies an unopened node: one input's object, with all under it, planned as it is found. */
#ifndef WELD_WALK_H
#define WELD_WALK_H

#include "client/execute/copier.h"

/* ORIGIN says which object: by its address, or by its path if that is 0. PATH is its path in the
 * output. */
bool weld_walk(struct weld_copier *copier, const struct weld_origin *origin, const char *path,
               struct weld_message place, struct weld_error *err);

/* What a walk could not do itself, it leaves among the late links. */
struct weld_errand {
    uint64_t
        place_id; /* if the place has no parent, the leader acts when it comes to link this id */
    uint64_t same_as; /* the object is there already, with this id; or else it is to be copied: */
    struct weld_origin origin;
    const char *path;
};

/* False if MESSAGE is an ordinary one. Otherwise its parent, name and flags are the place. */
bool weld_errand_of(const struct weld_job *job, const struct weld_message *message,
                    struct weld_errand *errand);
bool weld_errand_run(struct weld_copier *copier, const struct weld_errand *errand,
                     struct weld_message place, struct weld_error *err);

#endif
