/* Enters the records of a survey in the tree. */
#ifndef WELD_RECORDS_H
#define WELD_RECORDS_H

#include "client/scan/survey.h"

/* Of one reader's survey. */
struct weld_records {
    struct weld_job *job;
    struct weld_cursor in;
    GPtrArray *blobs;     /* what each blob that was sent stands for */
    GHashTable *known[2]; /* shared by all: attribute lists, and descriptions, by their bytes */
};

/* Reads what weld_survey wrote for origin INDEX of NODE. Returns the failure's text, or NULL. */
const char *weld_records_enter(struct weld_records *records, struct weld_node *node, size_t index,
                               enum weld_depth depth);

#endif
