/* Shares a plan's work among the readers. */
#include "client/execute/execute.h"
#include "client/execute/walk.h"
#include "client/plan/steps.h"

enum { PARTS_PER_READER = 8 };

struct task {
    struct weld_node *node;
    GPtrArray *walked; /* or all the unopened nodes of one input */
    size_t part, parts;
    bool prepared; /* the leader has made the dataset */
};

struct work {
    struct weld_copier *copier;
    GArray *tasks;
    bool has_prepared;
};

/* A name can be given at once by the leader, where the order of names is not recorded. */
static struct weld_message place_of(struct weld_job *job, struct weld_node *node)
{
    struct weld_message place = weld_node_place(node);
    node->linked =
        job->team->rank == 0 && node->parent && !(node->parent->order & WELD_LINKS_TRACKED);
    place.parent = node->linked ? place.parent : WELD_NO_ID;
    return place;
}

static bool send_description(struct weld_copier *copier, struct weld_node *node,
                             struct weld_error *err)
{
    const struct weld_origin *old = weld_node_in_place(copier->job, node);
    const char *comment = NULL;
    bool keep = true;
    WELD_EACH_ORIGIN(origin, node)
        comment = comment ? comment : origin->comment;
    return weld_send_attributes(copier, node->id, &node->attributes, node->origins,
                                node->origin_count, old ? old->attributes : NULL, &keep, err) &&
           weld_send_comment(copier, node->id, old ? NULL : comment, err);
}

static bool create(struct weld_copier *copier, struct weld_node *node, uint64_t flags,
                   struct weld_error *err)
{
    struct weld_job *job = copier->job;
    const struct weld_origin *old = weld_node_in_place(job, node);
    struct weld_message message = old ? weld_node_place(node) : place_of(job, node);
    message.flags |= flags;
    if (old) {
        const struct weld_dataset *dataset = node->output ? &node->output->dataset : NULL;
        message.kind = WELD_FIND;
        return weld_send(job->sink, &message, err) &&
               (!dataset || weld_dims_equal(dataset->rank, dataset->dims, old->stored->dims) ||
                weld_send(job->sink,
                          &(struct weld_message){WELD_RESIZE, .id = node->id, .rank = dataset->rank,
                                                 .count = dataset->dims},
                          err));
    }
    message.flags |= node->output && node->attributes.count == 0 ? WELD_EMPTY : 0;
    if (node->output)
        return weld_send_dataset(copier, message, node->output,
                                 node->chosen         ? node->chosen
                                 : node->origin_count ? node->origins
                                                      : NULL,
                                 err);
    message.kind = node->kind == WELD_NODE_GROUP ? WELD_GROUP : WELD_TYPE;
    message.number = node->order;
    message.type = node->kind == WELD_NODE_TYPE ? node->origins->stored->type : NULL;
    return weld_send(job->sink, &message, err);
}

static bool uses_committed_types(const struct weld_node *node)
{
    bool uses = false;
    WELD_EACH_ORIGIN(origin, node)
        uses |= origin->committed != 0;
    for (size_t i = 0; i < node->attributes.count; i++)
        uses |= node->attributes.items[i].committed != 0;
    return uses;
}

static bool run_dataset(struct weld_copier *copier, const struct task *task, struct weld_error *err)
{
    struct weld_node *node = task->node;
    bool keep = true;
    struct weld_message place = {.flags = task->prepared && task->parts > 1 ? WELD_SHARED : 0,
                                 .id = node->id};
    return (task->prepared ||
            (create(copier, node, 0, err) && send_description(copier, node, err))) &&
           weld_send_values(copier, place, node->output, task->part, task->parts, &keep, err) &&
           weld_send_close(copier, node->id, true, err);
}

static bool run_task(void *context, size_t index, struct weld_error *err)
{
    struct work *work = context;
    struct weld_copier *copier = work->copier;
    const struct task *task = &g_array_index(work->tasks, struct task, index);
    if (task->node && task->node->output)
        return run_dataset(copier, task, err);
    for (guint i = 0; i < (task->node ? 1 : task->walked->len); i++) {
        struct weld_node *node = task->node ? task->node : task->walked->pdata[i];
        if (!weld_walk(copier, node->origins, node->path, place_of(copier->job, node), err))
            return false;
    }
    if (task->walked)
        weld_files_forget(copier->job->files,
                          ((struct weld_node *)task->walked->pdata[0])->origins->input);
    return true;
}

static size_t parts_of(const struct weld_job *job, const struct weld_node *node, uint64_t all_bytes)
{
    /* Each part opens its sources again, so a dataset is cut only as far as balance needs. */
    double share = (double)weld_output_stored_bytes(node->output) / (double)MAX(all_bytes, 1);
    return job->team->size == 1
               ? 1
               : weld_assemble_parts(node->output,
                                     1 + (size_t)(share * PARTS_PER_READER * job->team->size));
}

static void list_tasks(struct work *work, struct weld_job *job)
{
    g_autofree GPtrArray **walked = g_new0(GPtrArray *, job->inputs->len);
    uint64_t id = WELD_ROOT_ID, all_bytes = 0;
    WELD_EACH_NODE(node, job->root)
        all_bytes += node->output ? weld_output_stored_bytes(node->output) : 0;
    WELD_EACH_NODE(node, job->root) {
        const struct weld_origin *old = weld_node_in_place(job, node);
        node->id = id++;
        node->linked = old || !node->parent;
        node->order = old                             ? old->order
                      : node->kind == WELD_NODE_GROUP ? weld_node_order(job, node)
                      : node->origin_count            ? node->origins->order
                                                      : 0;
        if (node->kind == WELD_NODE_UNOPENED && !old && node->origins->input->split) {
            g_array_append_vals(work->tasks, &(struct task){.node = node}, 1);
        } else if (node->kind == WELD_NODE_UNOPENED && !old) {
            GPtrArray **nodes = &walked[node->origins->input->index];
            if (!*nodes)
                g_array_append_vals(work->tasks,
                                    &(struct task){.walked = *nodes = g_ptr_array_new()}, 1);
            g_ptr_array_add(*nodes, node);
        } else if (node->output) {
            size_t parts = parts_of(job, node, all_bytes);
            node->prepared = parts > 1 || old || uses_committed_types(node);
            work->has_prepared |= node->prepared;
            /* Only the writer that has a committed type can use it, and only large datasets are
             * shared. */
            for (size_t part = 0; part < parts && (parts > 1 || old || !node->prepared); part++)
                g_array_append_vals(work->tasks,
                                    &(struct task){node, NULL, part, parts, node->prepared}, 1);
            node->parts = parts;
        }
    }
}

static bool prepare_dataset(struct weld_copier *copier, struct weld_node *node,
                            struct weld_error *err)
{
    bool in_place = weld_node_in_place(copier->job, node);
    /* Shared contiguous storage is allocated unfilled, so all of it must then be written. */
    return create(copier, node, node->parts > 1 && !in_place ? WELD_SHARED : 0, err) &&
           send_description(copier, node, err) &&
           (node->parts > 1 || in_place
                ? weld_send_close(copier, node->id, true, err)
                : run_dataset(copier, &(struct task){node, NULL, 0, 1, true}, err));
}

static bool prepare(struct weld_copier *copier, struct weld_error *err)
{
    struct weld_job *job = copier->job;
    /* All types exist before anything uses one. */
    WELD_EACH_NODE(node, job->root)
        if (node->parent && (node->kind == WELD_NODE_GROUP || node->kind == WELD_NODE_TYPE) &&
            !(create(copier, node, 0, err) && weld_send_close(copier, node->id, true, err)))
            return false;
    for (guint i = 0; i < job->removed->len; i++) {
        const struct weld_node *node = job->removed->pdata[i];
        if (weld_node_in_place(job, node) && !weld_node_is_removed(node->parent) &&
            !weld_send(
                job->sink,
                &(struct weld_message){WELD_UNLINK, .parent = node->parent->id, .name = node->name},
                err))
            return false;
    }
    WELD_EACH_NODE(node, job->root) {
        bool described = node->kind == WELD_NODE_GROUP || node->kind == WELD_NODE_TYPE;
        if (node->prepared ? !prepare_dataset(copier, node, err)
                           : described && !(send_description(copier, node, err) &&
                                            weld_send_close(copier, node->id, true, err)))
            return false;
    }
    return true;
}

bool weld_execute_tasks(struct weld_copier *copier, struct weld_error *err)
{
    struct weld_job *job = copier->job;
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    struct work work = {copier, tasks, false};
    list_tasks(&work, job);
    bool ok = (job->team->rank > 0 ||
               (prepare(copier, err) &&
                (!work.has_prepared ||
                 weld_send(job->sink, &(struct weld_message){.kind = WELD_FLUSH}, err)))) &&
              (!work.has_prepared || weld_team_barrier(job->team, err)) &&
              weld_team_run(job->team, tasks->len, run_task, &work, err);
    weld_assembler_lend(copier->assembler, NULL, 0);
    for (guint i = 0; i < tasks->len; i++)
        g_clear_pointer(&g_array_index(tasks, struct task, i).walked, g_ptr_array_unref);
    return ok;
}
