/* What an input's attributes say that its stored values mean. */
#ifndef WELD_MEANING_H
#define WELD_MEANING_H

#include "client/plan/output.h"
#include "client/values/convert.h"

struct weld_meaning {
    const struct weld_origin *origin;
    const struct weld_type *type; /* with _Unsigned applied */
    /* All that would turn the stored values into plain ones, but for `marks`, `map` and `shift`. */
    struct weld_conversion reading;
    bool by_default; /* its first missing value is only netCDF's default fill */
    const char *units, *calendar;
};

/* Attributes that a --rule names are left to that rule. Strings are in the job's arena. */
void weld_meaning_read(struct weld_job *job, const struct weld_node *node,
                       const struct weld_origin *origin, struct weld_meaning *meaning);
/* Whether two origins of NODE surely mean the same. */
bool weld_meanings_shared(const struct weld_node *node, const struct weld_origin *a,
                          const struct weld_origin *b);
/* Sets meaning->reading.shift so that its values have FIRST's units; records a conflict if none
 * does. */
bool weld_meaning_align(struct weld_job *job, const struct weld_node *node,
                        const struct weld_meaning *first, struct weld_meaning *meaning);

/* Whether an attribute of this name gives values their meaning. */
bool weld_gives_meaning(const char *name);
long double weld_default_fill(const struct weld_type *type);

/* After weld_fetch_node: for each origin, a GArray of its plain values as long double, in the units
 * of the first. Missing ones are NaN. */
GPtrArray *weld_plain_values(struct weld_job *job, const struct weld_node *node);

#endif
