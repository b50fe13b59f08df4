/* Values that a planner needs. */
#include "client/scan/fetch.h"
#include "client/assemble/assemble.h"
#include "proto/base/activity.h"

struct fetch {
    struct weld_assembler *assembler;
    GPtrArray *origins;
    GString *out;
};

static bool fetch_one(void *context, size_t task, struct weld_error *err)
{
    struct fetch *fetch = context;
    const struct weld_origin *origin = fetch->origins->pdata[task];
    const struct weld_dataset *dataset = origin->dataset;
    if (weld_dataset_bytes(dataset) > WELD_MAX_ATTRIBUTE_BYTES)
        return weld_fail(err, "%s: %s: a coordinate or key is over the limit of 1 GiB",
                         origin->file->path, origin->path);
    g_auto(weld_arena) arena = {0};
    void *live = weld_arena_alloc(&arena, weld_dataset_bytes(dataset));
    if (!weld_assembler_read(fetch->assembler, origin, live, &arena, err))
        return false;
    weld_put_uint(fetch->out, task);
    weld_put_bytes(fetch->out, weld_values_kept(&arena, dataset->type, live,
                                                weld_element_count(dataset->rank, dataset->dims)));
    return true;
}

static gint by_input(gconstpointer a, gconstpointer b)
{
    size_t left = (*(struct weld_origin *const *)a)->input->index,
           right = (*(struct weld_origin *const *)b)->input->index;
    return (left > right) - (left < right);
}

bool weld_fetch(struct weld_job *job, const GPtrArray *nodes, struct weld_error *err)
{
    g_autoptr(GPtrArray) origins = g_ptr_array_new();
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < nodes->len; i++)
        WELD_EACH_ORIGIN(origin, (struct weld_node *)nodes->pdata[i])
            if (!origin->value.data)
                g_ptr_array_add(origins, origin);
    if (origins->len == 0)
        return true;
    g_ptr_array_sort(origins, by_input);
    struct fetch fetch = {weld_assembler_open(job->team, job->files, 0), origins, out};
    bool ok = weld_team_run(job->team, origins->len, fetch_one, &fetch, err);
    weld_assembler_close(fetch.assembler);
    weld_activity_on(NULL);
    g_autoptr(GPtrArray) posts = ok ? weld_team_share(job->team, weld_bytes_of(out), err) : NULL;
    for (guint i = 0; posts && i < posts->len; i++)
        for (struct weld_cursor in = weld_cursor_on(weld_bytes_in(posts->pdata[i]));
             weld_cursor_more(&in);) {
            struct weld_origin *origin = origins->pdata[weld_get_uint(&in)];
            origin->value = weld_bytes_kept(&job->arena, weld_get_bytes(&in));
        }
    return posts != NULL;
}

bool weld_fetch_node(struct weld_job *job, struct weld_node *node, struct weld_error *err)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_ptr_array_add(nodes, node);
    return weld_fetch(job, nodes, err);
}

struct weld_attribute weld_fetched(const struct weld_origin *origin)
{
    return (struct weld_attribute){.name = origin->path,
                                   .type = origin->dataset->type,
                                   .rank = origin->dataset->rank,
                                   .dims = origin->dataset->dims,
                                   .value = origin->value};
}
