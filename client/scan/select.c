/* --include and --exclude. */
#include "client/scan/select.h"
#include "client/plan/scales.h"

static bool covers(const GPtrArray *globs, const struct weld_input *input, const char *path)
{
    const char *within = path + strlen(input->nest);
    return weld_globs_cover(globs, path) ||
           (within > path && *within && weld_globs_cover(globs, within));
}

enum weld_choice weld_select_path(const struct weld_job *job, const struct weld_input *input,
                                  const char *path)
{
    const struct weld_options *options = job->options;
    /* pack makes its views anew. */
    if (input == job->old_output)
        return options->job == WELD_PACK && g_str_equal(path, "/items") ? WELD_EXCLUDED
                                                                        : WELD_INCLUDED;
    if (options->exclude->len && covers(options->exclude, input, path))
        return WELD_EXCLUDED;
    return !options->include->len || covers(options->include, input, path) ? WELD_INCLUDED
                                                                           : WELD_NOT_NAMED;
}

static void want(struct weld_job *job, struct weld_node *node, GHashTable *done)
{
    if (!node || !g_hash_table_add(done, node))
        return;
    node->wanted = true;
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    g_ptr_array_add(needed, node->parent);
    weld_node_coordinates(node, needed);
    WELD_EACH_ORIGIN(origin, node) {
        if (origin->committed)
            g_ptr_array_add(needed, weld_tree_object(job, origin->input, origin->file,
                                                     origin->committed, NULL));
        if (origin->same_as && origin->same_as->kind != WELD_NODE_GROUP)
            g_ptr_array_add(needed, origin->same_as);
        /* A group's content lies under the name by which the scan first met it. */
        if (origin->same_as && origin->same_as->kind == WELD_NODE_GROUP && !origin->same_as->wanted)
            WELD_EACH_NODE(below, origin->same_as)
                g_ptr_array_add(needed, below);
    }
    for (guint i = 0; i < needed->len; i++)
        want(job, needed->pdata[i], done);
}

static bool is_named(const struct weld_job *job, const struct weld_node *node)
{
    WELD_EACH_ORIGIN(origin, node)
        if (origin->input != job->old_output)
            return weld_select_path(job, origin->input, node->path) == WELD_INCLUDED;
    return false;
}

void weld_select_mark(struct weld_job *job)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    WELD_EACH_NODE(node, job->root)
        if (is_named(job, node))
            want(job, node, done);
}

void weld_select_prune(struct weld_job *job)
{
    if (!job->root->wanted)
        weld_conflict(job, "--include %s matches nothing in the inputs",
                      (char *)job->options->include->pdata[0]);
    WELD_EACH_NODE(node, job->root) {
        if (node->wanted || !node->parent)
            continue;
        const struct weld_origin *old = weld_node_origin(node, job->old_output);
        if (old)
            node->origin_count = 1;
        else
            weld_node_remove(job, node);
    }
}
