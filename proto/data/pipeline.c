/* The table of interned filter pipelines. */
#include "proto/data/pipeline.h"
#include "proto/base/limits.h"
#include <string.h>

static GHashTable *pipelines;
static struct weld_arena arena;

static void put_filter(GString *out, const struct weld_filter *filter)
{
    weld_put_uint(out, filter->id);
    weld_put_uint(out, filter->flags & H5Z_FLAG_OPTIONAL);
    /* Only plugins' names are stored in every format. */
    weld_put_text(out, filter->id >= H5Z_FILTER_RESERVED && filter->name ? filter->name : "");
    weld_put_uint(out, filter->value_count);
    for (size_t i = 0; i < filter->value_count; i++)
        weld_put_uint(out, filter->values[i]);
}

static void get_filter(struct weld_cursor *in, struct weld_filter *filter)
{
    filter->id = (H5Z_filter_t)weld_get_up_to(in, H5Z_FILTER_MAX);
    filter->flags = weld_get_up_to(in, H5Z_FLAG_OPTIONAL);
    filter->name = weld_arena_text(&arena, weld_get_text(in));
    filter->value_count = weld_get_up_to(in, WELD_MAX_FILTER_VALUES);
    unsigned *values = weld_arena_new(&arena, unsigned, filter->value_count);
    for (size_t i = 0; i < filter->value_count; i++)
        values[i] = weld_get_up_to(in, UINT_MAX);
    filter->values = values;
}

const struct weld_pipeline *weld_pipeline_decode(struct weld_bytes encoded, struct weld_error *err)
{
    if (!pipelines)
        pipelines = g_hash_table_new(weld_bytes_key_hash, weld_bytes_key_equal);
    struct weld_pipeline *pipeline = g_hash_table_lookup(pipelines, &encoded);
    if (pipeline)
        return pipeline;

    struct weld_filter filters[WELD_MAX_FILTERS];
    struct weld_cursor in = weld_cursor_on(encoded);
    int count = 0;
    while (weld_cursor_more(&in) && count < WELD_MAX_FILTERS)
        get_filter(&in, &filters[count++]);
    if (in.bad || in.at != in.size) {
        weld_error_set(err, WELD_CAUSE_GIVEN, "malformed list of filters");
        return NULL;
    }
    pipeline = weld_arena_new(&arena, struct weld_pipeline, 1);
    *pipeline = (struct weld_pipeline){weld_bytes_kept(&arena, encoded), count,
                                       weld_arena_copy(&arena, filters, count * sizeof *filters)};
    g_hash_table_add(pipelines, pipeline);
    return pipeline;
}

const struct weld_pipeline *weld_pipeline_make(const struct weld_filter *filters, int count)
{
    struct weld_error err;
    g_autoptr(GString) encoded = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        put_filter(encoded, &filters[i]);
    return weld_pipeline_decode(weld_bytes_of(encoded), &err);
}

const struct weld_pipeline *weld_pipeline_of(hid_t dcpl, struct weld_error *err)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    for (int i = 0, count = H5Pget_nfilters(dcpl); i < count; i++) {
        char name[256] = "";
        unsigned values[WELD_MAX_FILTER_VALUES];
        struct weld_filter filter = {
            .name = name, .values = values, .value_count = WELD_MAX_FILTER_VALUES};
        filter.id = H5Pget_filter2(dcpl, i, &filter.flags, &filter.value_count, values, sizeof name,
                                   name, NULL);
        if (filter.id < 0 || filter.value_count > WELD_MAX_FILTER_VALUES) {
            weld_error_set(err, WELD_CAUSE_GIVEN, "a filter is damaged, or has over %d parameters",
                           WELD_MAX_FILTER_VALUES);
            return NULL;
        }
        put_filter(encoded, &filter);
    }
    return weld_pipeline_decode(weld_bytes_of(encoded), err);
}

static bool filters_interchange(const struct weld_filter *a, const struct weld_filter *b)
{
    if (a->id != b->id)
        return false;
    return a->id == H5Z_FILTER_DEFLATE || a->id == WELD_FILTER_ZSTD ||
           (a->value_count == b->value_count &&
            memcmp(a->values, b->values, a->value_count * sizeof *a->values) == 0);
}

bool weld_pipelines_interchange(const struct weld_pipeline *a, const struct weld_pipeline *b)
{
    for (int i = 0; a != b && i < MIN(a->count, b->count); i++)
        if (!filters_interchange(&a->filters[i], &b->filters[i]))
            return false;
    return a->count == b->count;
}
