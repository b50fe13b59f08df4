/* ph5concat's partition keys: for each row, the row of /spill in the output that it belongs to. */
#ifndef WELD_PARTITION_KEY_H
#define WELD_PARTITION_KEY_H

#include "client/plan/output.h"

/* Adds NAME.seq beside each dataset NAME. Collective. */
bool weld_partition_key_plan(struct weld_job *job, struct weld_error *err);

#endif
