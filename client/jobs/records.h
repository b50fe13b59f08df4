/* The records along a dimension that `concat` joins, and the order that its coordinate gives them.
 */
#ifndef WELD_JOB_RECORDS_H
#define WELD_JOB_RECORDS_H

#include "client/jobs/join.h"

/* ROWS holds each input's length. Checks that the coordinate comes out in order, and applies
 * --overlap, which may rewrite ROWS. USERS are the datasets on the dimension. Sets *ORDERED if a
 * coordinate gave the order. Collective. */
bool weld_records_settle(struct weld_job *job, struct weld_node *scale, const GPtrArray *users,
                         GArray *rows, bool *ordered, struct weld_error *err);

#endif
