/* A dataset's filters. Pipelines are interned, as types are. */
#ifndef WELD_PIPELINE_H
#define WELD_PIPELINE_H

#include "proto/base/error.h"
#include "proto/wire/pack.h"

enum { WELD_FILTER_ZSTD = 32015 };

struct weld_filter {
    H5Z_filter_t id;
    unsigned flags;
    const char *name;
    size_t value_count;
    const unsigned *values;
};

struct weld_pipeline {
    struct weld_bytes encoded;
    int count;
    const struct weld_filter *filters;
};

/* No filters is a pipeline of count 0, never NULL. The last two return NULL on failure. */
const struct weld_pipeline *weld_pipeline_make(const struct weld_filter *filters, int count);
const struct weld_pipeline *weld_pipeline_of(hid_t dcpl, struct weld_error *err);
const struct weld_pipeline *weld_pipeline_decode(struct weld_bytes encoded, struct weld_error *err);

/* Whether a chunk stored under one reads under the other: names, flags and levels aside. */
bool weld_pipelines_interchange(const struct weld_pipeline *a, const struct weld_pipeline *b);

#endif
