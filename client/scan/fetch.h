/* Values that a planner needs, such as coordinates: read in parallel, and known to all readers. */
#ifndef WELD_FETCH_H
#define WELD_FETCH_H

#include "client/plan/tree.h"

/* Collective. Sets `value` of each origin of NODES, which are datasets, to the encoded values of
 * its `dataset`, unless it has them. Ask for all that is needed at once: each call opens the files.
 */
bool weld_fetch(struct weld_job *job, const GPtrArray *nodes, struct weld_error *err);
bool weld_fetch_node(struct weld_job *job, struct weld_node *node, struct weld_error *err);

/* Those values in the form of an attribute, which has calls to read them. */
struct weld_attribute weld_fetched(const struct weld_origin *origin);

#endif
