/* A job's figures as JSON. docs/reports.md describes the fields. */
#ifndef WELD_REPORT_H
#define WELD_REPORT_H

#include "client/outcome.h"
#include "proto/base/counters.h"

struct weld_figures {
    struct weld_counters counters;
    struct weld_outcome outcome;
    double seconds;
    int readers, writers;
    bool streamed; /* readers and writers were different processes */
};

/* For the caller to free. */
char *weld_report_json(const struct weld_figures *figures);

struct weld_limit {
    const char *name, *advice;
    double share; /* of the readers' time */
};

/* What took most of the time. */
struct weld_limit weld_report_limit(const struct weld_figures *figures);

#endif
