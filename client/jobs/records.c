/* The order of records, and of inputs. */
#include "client/jobs/records.h"
#include "client/jobs/meaning.h"
#include "client/plan/scales.h"
#include "client/plan/steps.h"
#include "client/scan/fetch.h"
#include <math.h>

struct record {
    long double key; /* the coordinate, negated if it decreases */
    size_t input;
    hsize_t row;
};

static gint by_key(gconstpointer a, gconstpointer b)
{
    long double left = ((const struct record *)a)->key, right = ((const struct record *)b)->key;
    return (left > right) - (left < right);
}

static bool is_usable(const struct weld_node *node)
{
    WELD_EACH_ORIGIN(origin, node)
        if (origin->dataset->rank != 1 || !weld_type_is_number(origin->dataset->type) ||
            weld_origin_is_placeholder(origin))
            return false;
    return true;
}

static bool says_nothing(const struct weld_node *node, const GPtrArray *values)
{
    for (guint i = 0; i < values->len; i++)
        for (guint k = 0; k < ((GArray *)values->pdata[i])->len; k++) {
            long double value = g_array_index((GArray *)values->pdata[i], long double, k);
            if (!isnan(value) && (value != 0 || weld_origin_attribute(&node->origins[i], "units")))
                return false;
        }
    return true;
}

/* A time that a variable names as its coordinate, and that lies on this dimension alone. */
static struct weld_node *find_auxiliary(const struct weld_node *scale, const GPtrArray *users)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for (guint i = 0; i < users->len; i++)
        weld_node_coordinates(users->pdata[i], named);
    struct weld_node *found = NULL;
    for (guint i = 0; i < named->len; i++) {
        struct weld_node *node = named->pdata[i];
        if (node == scale || node->kind != WELD_NODE_DATASET || !is_usable(node) ||
            !g_ptr_array_find((GPtrArray *)users, node, NULL))
            continue;
        g_autofree char *units = weld_attribute_text(weld_origin_attribute(node->origins, "units"));
        if (units && strstr(units, " since "))
            return node;
        /* Latitudes along a track have no order to keep. */
        found = found || weld_origin_is_placeholder(scale->origins) ? found : node;
    }
    return found;
}

static GArray *list_records(const struct weld_node *node, const GPtrArray *values)
{
    GArray *records = g_array_new(false, false, sizeof(struct record));
    bool rises = false, falls = false;
    for (guint i = 0; i < values->len; i++) {
        const GArray *own = values->pdata[i];
        for (guint row = 0; row < own->len; row++) {
            long double value = g_array_index(own, long double, row);
            rises |= row > 0 && value > g_array_index(own, long double, row - 1);
            falls |= row > 0 && value < g_array_index(own, long double, row - 1);
            g_array_append_vals(records,
                                &(struct record){value, node->origins[i].input->index, row}, 1);
        }
    }
    for (guint i = 0; falls && !rises && i < records->len; i++)
        g_array_index(records, struct record, i).key *= -1;
    return records;
}

static bool same_key(const struct weld_job *job, long double a, long double b)
{
    return fabsl(a - b) <= job->options->tolerance * fmaxl(fabsl(a), fabsl(b));
}

static long double value_of(const struct weld_job *job, const struct weld_node *node,
                            const GPtrArray *values, const struct record *record)
{
    return g_array_index(
        (GArray *)values
            ->pdata[weld_node_origin(node, weld_job_input(job, record->input)) - node->origins],
        long double, record->row);
}

static void refuse_disorder(struct weld_job *job, const struct weld_node *node,
                            const GPtrArray *values, const GArray *records)
{
    const struct record *last = NULL;
    for (guint i = 0; i < records->len; i++) {
        const struct record *record = &g_array_index(records, struct record, i);
        if (isnan(record->key))
            continue;
        if (last && last->input != record->input &&
            (record->key < last->key || same_key(job, record->key, last->key))) {
            weld_conflict(job,
                          "%s: %s begins at %.15Lg, but %s ends at %.15Lg: they overlap or are out "
                          "of order; use --sort %s, or --overlap first, last or keep",
                          weld_job_input(job, record->input)->path, node->path,
                          value_of(job, node, values, record),
                          weld_job_input(job, last->input)->path, value_of(job, node, values, last),
                          node->path);
            return;
        }
        last = record;
    }
}

static void add_record(GArray *rows, const struct record *record)
{
    struct weld_rows *run =
        rows->len ? &g_array_index(rows, struct weld_rows, rows->len - 1) : NULL;
    if (run && run->input == record->input && run->from + run->count == record->row)
        run->count++;
    else
        g_array_append_vals(rows, &(struct weld_rows){record->input, record->row, 1}, 1);
}

static void choose_winners(struct weld_job *job, const struct weld_node *node, GArray *records,
                           GArray *rows)
{
    uint64_t expected = 0, dropped = 0;
    for (guint i = 0; i < rows->len; i++)
        expected += g_array_index(rows, struct weld_rows, i).count;
    for (guint i = 0; i < records->len; i++)
        expected += isnan(g_array_index(records, struct record, i).key);
    if (expected != records->len) {
        weld_conflict(
            job,
            "%s: %s lacks values for some records, so they cannot be matched; use --overlap keep",
            node->origins->input->path, node->path);
        return;
    }
    g_array_sort(records, by_key);
    g_array_set_size(rows, 0);
    const struct record *all = (struct record *)records->data;
    for (guint first = 0, end; first < records->len; first = end) {
        size_t winner = all[first].input;
        for (end = first; end < records->len && same_key(job, all[first].key, all[end].key); end++)
            winner = job->options->overlap == WELD_OVERLAP_LAST ? MAX(winner, all[end].input)
                                                                : MIN(winner, all[end].input);
        for (guint i = first; i < end; i++)
            if (all[i].input == winner)
                add_record(rows, &all[i]);
            else
                dropped++;
    }
    if (dropped)
        weld_note(job, "dropped %" PRIu64 " records of %s that overlap", dropped, node->path);
}

bool weld_records_settle(struct weld_job *job, struct weld_node *scale, const GPtrArray *users,
                         GArray *rows, bool *ordered, struct weld_error *err)
{
    enum weld_overlap overlap = job->options->overlap;
    struct weld_node *node = scale;
    for (int attempt = 0; overlap != WELD_OVERLAP_KEEP && node;
         node = ++attempt < 2 ? find_auxiliary(scale, users) : NULL) {
        if (!is_usable(node))
            continue;
        if (!weld_fetch_node(job, node, err))
            return false;
        g_autoptr(GPtrArray) values = weld_plain_values(job, node);
        if (says_nothing(node, values))
            continue;
        g_autoptr(GArray) records = list_records(node, values);
        if (overlap == WELD_OVERLAP_REFUSE)
            refuse_disorder(job, node, values, records);
        else
            choose_winners(job, node, records, rows);
        *ordered = true;
        break;
    }
    return true;
}

bool weld_plan_order(struct weld_job *job, struct weld_error *err)
{
    const char *path = weld_options_sort_path(job->options);
    struct weld_node *node = path ? weld_node_find(job->root, path) : NULL;
    guint first = job->old_output != NULL;
    if (!path)
        return true;
    for (guint i = first; i < job->inputs->len; i++) {
        const struct weld_origin *origin = weld_node_origin(node, weld_job_input(job, i));
        if (!origin || origin->kind != WELD_NODE_DATASET ||
            !weld_type_is_number(origin->dataset->type)) {
            weld_conflict(job,
                          "%s: --sort takes given, name, or the path of a dataset of numbers, "
                          "which %s is not",
                          weld_job_input(job, i)->path, path);
            return true;
        }
    }
    if (!weld_fetch_node(job, node, err))
        return false;
    g_autoptr(GPtrArray) values = weld_plain_values(job, node);
    g_autoptr(GArray) records = list_records(node, values),
                      starts = g_array_new(false, false, sizeof(struct record));
    for (guint i = first; i < job->inputs->len; i++)
        g_array_append_vals(starts, &(struct record){INFINITY, i, 0}, 1);
    for (guint i = 0; i < records->len; i++) {
        const struct record *record = &g_array_index(records, struct record, i);
        if (record->row == 0 && record->input >= first && !isnan(record->key))
            g_array_index(starts, struct record, record->input - first).key = record->key;
    }
    g_array_sort(starts, by_key);
    g_autoptr(GPtrArray) given = g_ptr_array_copy(job->inputs, NULL, NULL);
    for (guint i = 0; i < starts->len; i++)
        job->inputs->pdata[first + i] = given->pdata[g_array_index(starts, struct record, i).input];
    weld_tree_follow_inputs(job);
    return true;
}
