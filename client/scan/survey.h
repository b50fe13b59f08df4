/* One reader's part of the scan: it looks at objects, and writes what it finds as records for all.
 *
 * An object's record is its kind, address and whether it has several names or users; its order
 * flags and comment; its attributes as a blob; for a dataset or type, its description as a blob,
 * its committed type, stored bytes and data offset; for a group, its links and then an empty name.
 * A link is its name, character set and class; then its value, or, if it is hard, an address and
 * whether a record follows. A blob is sent once, and after that by its number. */
#ifndef WELD_SURVEY_H
#define WELD_SURVEY_H

#include "client/plan/tree.h"

enum weld_depth {
    WELD_PEEK,    /* only the facts about the file */
    WELD_SHALLOW, /* the object and its links */
    WELD_DEEP     /* and all below */
};

struct weld_survey {
    struct weld_job *job;
    GString *out;
    GHashTable *blobs; /* GBytes -> number */
};

/* Appends a failure's text, or none and then: for the root of a listed input, whether it is netCDF
 * and of the usual format, and its user block's size and bytes; unless peeking, the record. */
void weld_survey(struct weld_survey *survey, const struct weld_node *node,
                 const struct weld_origin *origin, enum weld_depth depth);

static inline bool weld_origin_is_file(const struct weld_origin *origin)
{
    return origin->file == origin->input && g_str_equal(origin->path, "/");
}

#endif
