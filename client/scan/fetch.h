/* Values that a planner needs, such as coordinates: read in parallel, and known to all readers. */
#ifndef WELD_FETCH_H
#define WELD_FETCH_H

#include "client/plan/tree.h"

/* Collective. Sets `value` of each of ORIGINS (struct weld_origin *) to the encoded values of its
 * `dataset`, unless it has them. Ask for all that is needed at once: each call opens the files. */
bool weld_fetch(struct weld_job *job, const GPtrArray *origins, struct weld_error *err);

#endif
