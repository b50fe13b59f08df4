/* The scan, in rounds: readers share out the objects that must be opened, and all learn of all.
 * Opening a small dataset costs as much as copying it, so a plain merge opens only paths that
 * inputs share, and as much of a large input as it takes to share that out. */
#include "client/jobs/rules.h"
#include "client/plan/steps.h"
#include "client/scan/records.h"
#include "client/scan/select.h"
#include "proto/base/activity.h"

enum { TASKS_PER_READER = 8, SPLITTING_ROUNDS = 6, SMALLEST_SPLIT_BYTES = 2 << 20 };

struct request {
    struct weld_node *node;
    size_t index, serial;
    enum weld_depth depth;
};

struct scan {
    struct weld_job *job;
    int round;
    GArray *requests;
    struct weld_survey survey;
    GHashTable *known[2];
    GHashTable *unreadable; /* inputs to skip */
};

static struct weld_origin *origin_of(const struct request *request)
{
    return &request->node->origins[request->index];
}

static bool needs_everything(const struct weld_job *job)
{
    const struct weld_options *options = job->options;
    bool deep = options->job != WELD_MERGE || options->follow || options->include->len ||
                options->exclude->len || options->slices->len || options->fields->len ||
                options->fills->len || options->dry_run || options->verify ||
                options->verify_only || weld_options_sort_path(options) ||
                /* Dimension ids must be unique in the whole output. */
                (job->netcdf && (job->inputs->len > 1 || options->link));
    for (guint i = 0; i < options->rules->len; i++) {
        const struct weld_rule *rule = &g_array_index(options->rules, struct weld_rule, i);
        deep |= rule->kind > WELD_RULE_LAST;
    }
    return deep;
}

static void choose_split_inputs(struct weld_job *job)
{
    uint64_t total_bytes = job->team->counters.bytes_total;
    for (guint i = 0; job->team->size > 1 && !job->options->link && i < job->inputs->len; i++) {
        struct weld_input *input = weld_job_input(job, i);
        input->split =
            input != job->old_output &&
            input->size_bytes >= MAX(SMALLEST_SPLIT_BYTES, total_bytes / (4 * job->team->size));
    }
}

/* Under --follow, turns an external link into the unopened object that it names. */
static void follow(struct weld_job *job, struct weld_node *node, struct weld_origin *origin)
{
    const char *name = (const char *)origin->value.data + 1, *given = name + strlen(name) + 1;
    char *path = weld_arena_printf(&job->arena, "%s%s", given[0] == '/' ? "" : "/", given);
    /* If the object keeps its path, so may its neighbours, to which it can refer. */
    bool keeps_path = g_str_has_suffix(node->path, path);
    g_autofree char *nest =
        g_strndup(node->path, strlen(node->path) - (keeps_path ? strlen(path) : 0));
    const struct weld_input *file =
        weld_files_linked(job->files, origin->file, name, nest, keeps_path ? NULL : path);
    if (file) {
        *origin = (struct weld_origin){.input = origin->input,
                                       .file = file,
                                       .path = path,
                                       .attributes = origin->attributes,
                                       .link_class = H5L_TYPE_EXTERNAL};
        return;
    }
    if (job->options->missing == WELD_MISSING_REFUSE)
        weld_conflict(
            job, "%s: %s: its link's file %s is missing; use --missing skip to go on without it",
            origin->file->path, origin->path, name);
    weld_note(job, "skipped %s: %s, as %s is missing", origin->file->path, origin->path, name);
    origin->input = NULL;
}

static void drop_abandoned_origins(struct weld_job *job, struct weld_node *node)
{
    unsigned kept = 0, had = node->origin_count;
    WELD_EACH_ORIGIN(origin, node)
        if (origin->input)
            node->origins[kept++] = *origin;
    node->origin_count = kept;
    if (kept == 0 && had > 0 && node->parent)
        weld_node_remove(job, node);
}

static gint by_input(gconstpointer a, gconstpointer b)
{
    const struct request *left = a, *right = b;
    size_t first = origin_of(left)->input->index, second = origin_of(right)->input->index;
    return first != second ? (first < second ? -1 : 1)
                           : (left->serial > right->serial) - (left->serial < right->serial);
}

/* Sets *SPLITTABLE to the number of objects that are open to splitting. */
static void collect(struct scan *scan, bool splits, size_t *splittable)
{
    struct weld_job *job = scan->job;
    bool deep = needs_everything(job), selects = job->options->include->len > 0;
    g_array_set_size(scan->requests, 0);
    *splittable = 0;
    WELD_EACH_NODE(node, job->root) {
        WELD_EACH_ORIGIN(origin, node)
            if (job->options->follow && origin->kind == WELD_NODE_LINK &&
                origin->link_class == H5L_TYPE_EXTERNAL && origin->input != job->old_output)
                follow(job, node, origin);
        drop_abandoned_origins(job, node);
        WELD_EACH_ORIGIN(origin, node) {
            if (origin->kind != WELD_NODE_UNOPENED)
                continue;
            bool shared = node->origin_count > 1 || node->first_child || !node->parent,
                 cuts = splits && origin->input->split;
            bool unwanted =
                selects && !node->wanted && origin->address && origin->input != job->old_output;
            *splittable += origin->input->split;
            struct request request = {node, origin - node->origins, scan->requests->len,
                                      deep && !cuts ? WELD_DEEP : WELD_SHALLOW};
            if (!deep && !shared && !cuts)
                request.depth = WELD_PEEK;
            if (unwanted || (request.depth == WELD_PEEK && scan->round > 0))
                continue;
            if (origin->address && origin->input->entangled &&
                (origin->same_as =
                     weld_tree_object(job, origin->input, origin->file, origin->address, NULL)))
                origin->kind = WELD_NODE_HARD_LINK;
            else
                g_array_append_val(scan->requests, request);
        }
    }
    g_array_sort(scan->requests, by_input);
}

static bool survey_one(void *context, size_t task, struct weld_error *err [[maybe_unused]])
{
    struct scan *scan = context;
    const struct request *request = &g_array_index(scan->requests, struct request, task);
    weld_put_uint(scan->survey.out, task);
    weld_survey(&scan->survey, request->node, origin_of(request), request->depth);
    return true;
}

static void give_up_on(struct scan *scan, struct weld_origin *origin, const char *failure)
{
    struct weld_job *job = scan->job;
    bool followed = origin->link_class == H5L_TYPE_EXTERNAL;
    if (origin->input == job->old_output || (followed ? job->options->missing == WELD_MISSING_REFUSE
                                                      : job->options->missing != WELD_MISSING_SKIP))
        weld_conflict(
            job, "%s%s", failure,
            origin->input == job->old_output ? "" : "; use --missing skip to go on without it");
    else
        weld_note(job, "skipped %s", failure);
    if (!followed)
        g_hash_table_add(scan->unreadable, origin->input);
    origin->input = NULL;
}

static bool run_round(struct scan *scan, struct weld_error *err)
{
    struct weld_job *job = scan->job;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GHashTable) blobs =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    scan->survey = (struct weld_survey){job, out, blobs};
    if (!weld_team_run(job->team, scan->requests->len, survey_one, scan, err))
        return false;
    weld_activity_on(NULL);
    g_autoptr(GPtrArray) posts = weld_team_share(job->team, weld_bytes_of(out), err);
    if (!posts)
        return false;
    /* Each reader's answers are in the order of the requests; they are entered in that order. */
    g_autofree struct weld_records *readers = g_new(struct weld_records, posts->len);
    g_autofree size_t *next = g_new(size_t, posts->len);
    for (guint i = 0; i < posts->len; i++) {
        readers[i] = (struct weld_records){job,
                                           weld_cursor_on(weld_bytes_in(posts->pdata[i])),
                                           g_ptr_array_new(),
                                           {scan->known[0], scan->known[1]}};
        next[i] = weld_cursor_more(&readers[i].in) ? weld_get_uint(&readers[i].in) : SIZE_MAX;
    }
    for (size_t task = 0, reader = 0; task < scan->requests->len; task++) {
        const struct request *request = &g_array_index(scan->requests, struct request, task);
        while (next[reader] != task)
            reader = (reader + 1) % posts->len;
        const char *failure =
            weld_records_enter(&readers[reader], request->node, request->index, request->depth);
        if (failure)
            give_up_on(scan, origin_of(request), failure);
        next[reader] =
            weld_cursor_more(&readers[reader].in) ? weld_get_uint(&readers[reader].in) : SIZE_MAX;
    }
    for (guint i = 0; i < posts->len; i++)
        g_ptr_array_unref(readers[i].blobs);
    return true;
}

static void forget_unreadable(struct scan *scan)
{
    struct weld_job *job = scan->job;
    guint kept = 0;
    for (guint i = 0; i < job->inputs->len; i++)
        if (!g_hash_table_contains(scan->unreadable, job->inputs->pdata[i]))
            job->inputs->pdata[kept++] = job->inputs->pdata[i];
    g_ptr_array_set_size(job->inputs, (gint)kept);
    WELD_EACH_NODE(node, job->root)
        drop_abandoned_origins(job, node);
    weld_tree_follow_inputs(job);
    if (job->old_output && g_hash_table_contains(scan->unreadable, job->old_output))
        job->old_output = NULL;
}

static bool run_rounds(struct scan *scan, struct weld_error *err)
{
    struct weld_job *job = scan->job;
    for (;; scan->round++) {
        size_t splittable;
        if (job->options->include->len)
            weld_select_mark(job);
        collect(scan, false, &splittable);
        if (splittable > 0 && splittable < (size_t)TASKS_PER_READER * job->team->size &&
            scan->round < SPLITTING_ROUNDS)
            collect(scan, true, &splittable);
        if (scan->requests->len == 0)
            return true;
        if (!run_round(scan, err))
            return false;
        forget_unreadable(scan);
    }
}

bool weld_scan(struct weld_job *job, struct weld_error *err)
{
    job->root = weld_tree_new(job);
    choose_split_inputs(job);
    for (guint i = 0; i < job->inputs->len; i++) {
        struct weld_input *input = weld_job_input(job, i);
        struct weld_node *node = weld_node_add_groups(job, job->root, input->nest);
        struct weld_origin *origin = weld_node_add_origin(node);
        origin->file = origin->input = input;
        origin->path = "/";
    }
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(struct request));
    g_autoptr(GHashTable) lists = g_hash_table_new(weld_bytes_key_hash, weld_bytes_key_equal);
    g_autoptr(GHashTable) descriptions =
        g_hash_table_new(weld_bytes_key_hash, weld_bytes_key_equal);
    g_autoptr(GHashTable) unreadable = g_hash_table_new(NULL, NULL);
    struct scan scan = {
        .job = job, .requests = requests, .known = {lists, descriptions}, .unreadable = unreadable};
    if (!run_rounds(&scan, err))
        return false;
    weld_tree_follow_inputs(job);
    if (job->inputs->len == (job->old_output ? 1 : 0))
        weld_conflict(job, "%s: none of the inputs can be read", job->options->output);
    else if (job->options->include->len)
        weld_select_prune(job);
    weld_plan_kinds(job);
    return true;
}
