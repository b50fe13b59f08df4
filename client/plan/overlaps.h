/* Finds the pieces of an output that meet. */
#ifndef WELD_OVERLAPS_H
#define WELD_OVERLAPS_H

#include "client/plan/output.h"

struct weld_overlap_pair {
    guint earlier, later;
    bool same_box; /* the later is then in no other pair */
};

/* Of struct weld_overlap_pair. */
GArray *weld_output_overlaps(const struct weld_output *output);

/* Whether some element lies in no piece. If so, PLACE is one. */
bool weld_output_find_hole(const struct weld_output *output, hsize_t *place);

#endif
