/* --include and --exclude. They never apply to the old output. */
#ifndef WELD_SELECT_H
#define WELD_SELECT_H

#include "client/plan/tree.h"

enum weld_choice { WELD_INCLUDED, WELD_NOT_NAMED, WELD_EXCLUDED };

/* For INPUT's object at PATH in the output. Under --nest a pattern may also be a path in the input.
 */
enum weld_choice weld_select_path(const struct weld_job *job, const struct weld_input *input,
                                  const char *path);

/* Marks as wanted what --include names, and what that needs. */
void weld_select_mark(struct weld_job *job);
/* Takes out the rest. */
void weld_select_prune(struct weld_job *job);

#endif
