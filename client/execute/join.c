/* The leader's last steps: what had to wait until all writers' objects were joined. */
#include "client/execute/execute.h"
#include "client/execute/walk.h"

struct joiner {
    struct weld_copier *copier;
    GHashTable *errands; /* by the id of their place, for those that have no parent */
};

static bool play_value(void *context, const struct weld_message *message, struct weld_error *err)
{
    struct weld_job *job = ((struct joiner *)context)->copier->job;
    weld_team_tick(job->team);
    return weld_send(job->sink, message, err);
}

static bool play_link(void *context, const struct weld_message *message, struct weld_error *err)
{
    struct joiner *joiner = context;
    struct weld_errand errand;
    if (!weld_errand_of(joiner->copier->job, message, &errand))
        return play_value(context, message, err);
    if (message->parent)
        return weld_errand_run(joiner->copier, &errand, *message, err);
    struct weld_errand *kept = g_memdup2(&errand, sizeof errand);
    g_hash_table_insert(joiner->errands, &kept->place_id, kept);
    return true;
}

static bool link_node(struct joiner *joiner, const struct weld_node *node, struct weld_error *err)
{
    struct weld_job *job = joiner->copier->job;
    struct weld_message link = weld_node_place(node);
    const struct weld_errand *errand = g_hash_table_lookup(joiner->errands, &node->id);
    g_auto(weld_arena) arena = {0};
    if (errand)
        return weld_errand_run(joiner->copier, errand, link, err);
    link.kind = WELD_LINK_HARD;
    if (node->kind == WELD_NODE_LINK)
        weld_describe_link(job, node->origins, &link, &arena);
    if (node->same_as && weld_node_is_removed(node->same_as)) {
        weld_note(job, "left out %s, which is another name of %s", node->path, node->same_as->path);
        return true;
    }
    link.id = node->same_as ? node->same_as->id : link.id;
    return play_value(joiner, &link, err);
}

static bool finish_tree(struct joiner *joiner, const GPtrArray *posts, struct weld_error *err)
{
    struct weld_copier *copier = joiner->copier;
    struct weld_job *job = copier->job;
    g_autofree struct weld_cursor *rest = g_new(struct weld_cursor, posts->len);
    copier->joined = true;
    g_string_truncate(copier->late_values.bytes, 0);
    if (!weld_send(job->sink, &(struct weld_message){.kind = WELD_JOIN}, err))
        return false;
    for (guint i = 0; i < posts->len; i++) {
        rest[i] = weld_cursor_on(weld_bytes_in(posts->pdata[i]));
        if (!weld_replay(weld_get_bytes(&rest[i]), play_link, joiner, err))
            return false;
    }
    WELD_EACH_NODE(group, job->root) {
        WELD_EACH_CHILD(node, group)
            if (!node->linked && !link_node(joiner, node, err))
                return false;
        if (group->first_child && !weld_send_close(copier, group->id, true, err))
            return false;
    }
    for (guint i = 0; i < posts->len; i++)
        if (!weld_replay(weld_get_raw(&rest[i], rest[i].size - rest[i].at), play_value, joiner,
                         err))
            return false;
    return weld_replay(weld_bytes_of(copier->late_values.bytes), play_value, joiner, err);
}

bool weld_execute_join(struct weld_copier *copier, struct weld_error *err)
{
    g_autoptr(GString) late = g_string_new(NULL);
    weld_put_bytes(late, weld_bytes_of(copier->late_links.bytes));
    weld_put_raw(late, weld_bytes_of(copier->late_values.bytes));
    g_autoptr(GPtrArray) posts = weld_team_gather(copier->job->team, weld_bytes_of(late), err);
    g_autoptr(GHashTable) errands =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return posts && (copier->job->team->rank > 0 ||
                     finish_tree(&(struct joiner){copier, errands}, posts, err));
}
