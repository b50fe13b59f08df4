/* What the user asked of a job. NULL, 0 and false mean "not given". */
#ifndef WELD_OPTIONS_H
#define WELD_OPTIONS_H

#include "proto/base/hdf5.h"
#include "proto/base/limits.h"
#include <glib.h>

enum weld_job_kind { WELD_MERGE, WELD_CONCAT, WELD_STACK, WELD_TILE, WELD_SUM, WELD_PACK };
enum weld_missing { WELD_MISSING_REFUSE, WELD_MISSING_FILL, WELD_MISSING_SKIP };
enum weld_overlap { WELD_OVERLAP_REFUSE, WELD_OVERLAP_FIRST, WELD_OVERLAP_LAST, WELD_OVERLAP_KEEP };

enum weld_rule_kind {
    WELD_RULE_SAME,
    WELD_RULE_FIRST,
    WELD_RULE_LAST,
    WELD_RULE_CONCAT,
    WELD_RULE_STACK,
    WELD_RULE_SUM,
    WELD_RULE_MEAN,
    WELD_RULE_MIN,
    WELD_RULE_MAX,
    WELD_RULE_OFFSET
};

struct weld_rule {
    const char *glob, *attribute; /* the attribute is a glob too; NULL for the dataset itself */
    enum weld_rule_kind kind;
    const char *argument; /* the WEIGHTS of a mean, or the PATH of an offset */
};

struct weld_fill {
    const char *glob, *value;
};

struct weld_slice {
    const char *text;      /* as given */
    const char *dimension; /* or NULL, for `axis` */
    int axis;
    bool has_start, has_stop;
    int64_t start, stop, step; /* step is never 0 */
};

struct weld_numbers {
    int count;
    hsize_t values[WELD_MAX_RANK];
};

/* By weld_job_kind, ending with NULL. */
extern const char *const weld_job_names[];

struct weld_options {
    enum weld_job_kind job;
    const char *output;
    const char *command; /* quoted as for a shell, for the provenance */
    bool remote;         /* the output is a name under a daemon's root */
    bool force, append, allow_repeats, nest, link, follow, views;
    bool dry_run, verify;
    bool verify_only; /* `h5weld verify` */

    /* Lists are never NULL. */
    GPtrArray *include, *exclude, *fields, *aligned; /* of char * */
    GArray *rules, *fills, *slices;                  /* of the structs above, as given */

    enum weld_missing missing;
    enum weld_overlap overlap;
    double tolerance;
    const char *sort; /* "given", "name" or a dataset's path */

    bool has_axis;
    int axis;
    const char *dim, *coordinate /* without its '@' */, *partition_key;

    const char *offset_attr, *type;
    struct weld_numbers grid, ghost, shape;
    bool grid_order_f;

    struct weld_numbers chunks;
    const char *compress;
    uint64_t align_bytes;
};

/* The dataset that --sort names, or NULL. */
static inline const char *weld_options_sort_path(const struct weld_options *options)
{
    return options->sort && !g_str_equal(options->sort, "given") &&
                   !g_str_equal(options->sort, "name")
               ? options->sort
               : NULL;
}

#endif
