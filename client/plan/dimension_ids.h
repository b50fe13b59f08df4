/* netCDF's dimension ids, which must be unique in a file: after a collision, variables silently get
 * another input's dimensions. */
#ifndef WELD_DIMENSION_IDS_H
#define WELD_DIMENSION_IDS_H

#include "client/plan/tree.h"

/* Gives every scale an id. Those of the first input keep theirs. */
void weld_plan_dimension_ids(struct weld_job *job);

#endif
