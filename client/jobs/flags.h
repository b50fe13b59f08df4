/* CF's flags: numbers that stand for the words of `flag_meanings`. */
#ifndef WELD_FLAGS_H
#define WELD_FLAGS_H

#include "client/jobs/meaning.h"

/* Where the COUNT meanings' flags differ, gives each word one number, sets their maps and the
 * node's attributes, and widens *TYPE if need be. Records a conflict if that cannot be done. */
void weld_flags_reconcile(struct weld_job *job, struct weld_node *node,
                          struct weld_meaning *meanings, size_t count,
                          const struct weld_type **type);

#endif
