/* Compares an output's links, objects and attributes with its plan. */
#include "client/verify/verify.h"
#include "client/execute/copier.h"
#include "client/input/read.h"
#include "client/values/equal.h"

enum { PART_BYTES = 4 << 20, PARTS_PER_READER = 4 };

struct task {
    const struct weld_node *node;
    size_t part, parts;
};

struct verifier {
    struct weld_job *job;
    struct weld_input *result;
    GArray *tasks;
    struct weld_sources sources;
};

static bool check_link(struct verifier *verifier, hid_t file, const struct weld_node *node,
                       const H5L_info_t *info, struct weld_error *err)
{
    g_auto(weld_arena) arena = {0};
    struct weld_message wanted = {0};
    weld_describe_link(verifier->job, node->origins, &wanted, &arena);
    if ((unsigned)info->type != node->origins->link_class)
        return weld_fail(err, "it is another kind of link");
    char *value = weld_arena_alloc(&arena, info->u.val_size + 3);
    if (wanted.kind == WELD_LINK_USER ||
        H5Lget_val(file, node->path, value, info->u.val_size, H5P_DEFAULT) < 0)
        return wanted.kind == WELD_LINK_USER || weld_fail_hdf5(err, "read link");
    g_autofree char *a = g_canonicalize_filename(wanted.text, "/"),
                    *b = g_canonicalize_filename(value + (wanted.kind == WELD_LINK_EXTERNAL), "/");
    bool same =
        g_str_equal(a, b) && (wanted.kind == WELD_LINK_SOFT ||
                              g_str_equal(wanted.payload.data, value + strlen(value + 1) + 2));
    return same || weld_fail(err, "the link leads elsewhere");
}

static bool check_attributes(struct verifier *verifier, hid_t object, const struct weld_node *node,
                             struct weld_arena *arena, struct weld_error *err)
{
    struct weld_attributes actual;
    if (node->attributes.count == 0)
        return true;
    if (!weld_read_attributes(verifier->job->files, verifier->result, object, 0, &actual, arena,
                              err))
        return false;
    for (size_t i = 0; i < node->attributes.count; i++) {
        const struct weld_attribute *wanted = &node->attributes.items[i],
                                    *held = weld_attributes_find(&actual, wanted->name);
        /* These depend on how many jobs made the output. */
        bool free_to_differ =
            verifier->job->options->verify_only &&
            (g_str_has_prefix(wanted->name, "_Netcdf4") ||
             g_str_equal(wanted->name, "REFERENCE_LIST") ||
             (g_str_equal(wanted->name, "NAME") && node->output && node->output->pieces->len == 0));
        if (!held)
            return weld_fail(err, "its attribute %s is missing", wanted->name);
        if (!free_to_differ && !weld_attributes_agree(wanted, held, 0)) {
            g_autofree char *a = weld_attribute_preview(held), *b = weld_attribute_preview(wanted);
            return weld_fail(err, "its attribute %s is %s, and should be %s", wanted->name, a, b);
        }
    }
    return true;
}

static bool check_dataset(struct verifier *verifier, hid_t object, const struct task *task,
                          struct weld_arena *arena, struct weld_error *err)
{
    const struct weld_output *output = task->node->output;
    struct weld_dataset dataset;
    struct weld_origin actual = {.input = verifier->result,
                                 .file = verifier->result,
                                 .path = output->path,
                                 .dataset = &dataset,
                                 .stored = &dataset};
    if (!weld_dataset_describe(object, &dataset, &actual.committed, arena, err))
        return false;
    if (output->pieces->len == 0 && weld_node_decision(task->node, "CLASS"))
        return true;
    if (dataset.rank != output->dataset.rank ||
        !weld_dims_equal(dataset.rank, dataset.dims, output->dataset.dims)) {
        g_autofree char *a = weld_shape_text(dataset.rank, dataset.dims),
                        *b = weld_shape_text(output->dataset.rank, output->dataset.dims);
        return weld_fail(err, "its shape is %s, and should be %s", a, b);
    }
    bool ok = weld_read_stored_bytes(object, &actual.stored_bytes, err) &&
              weld_verify_values(verifier->job, &verifier->sources, output, &actual, task->part,
                                 task->parts, err);
    weld_sources_clear(&verifier->sources);
    return ok;
}

static bool check_node(struct verifier *verifier, hid_t file, const struct task *task,
                       struct weld_error *err)
{
    static const H5I_type_t kinds[] = {[WELD_NODE_GROUP] = H5I_GROUP,
                                       [WELD_NODE_DATASET] = H5I_DATASET,
                                       [WELD_NODE_TYPE] = H5I_DATATYPE};
    const struct weld_node *node = task->node;
    H5L_info_t link = {0}, other;
    if (node->parent && H5Lget_info(file, node->path, &link, H5P_DEFAULT) < 0)
        return (node->same_as && weld_node_is_removed(node->same_as)) ||
               weld_fail(err, "it is missing");
    if (node->kind == WELD_NODE_LINK)
        return check_link(verifier, file, node, &link, err);
    if (node->same_as)
        return !node->same_as->parent ||
               (H5Lget_info(file, node->same_as->path, &other, H5P_DEFAULT) >= 0 &&
                link.type == H5L_TYPE_HARD && link.u.address == other.u.address) ||
               weld_fail(err, "it should be another name of %s", node->same_as->path);
    weld_hid object = H5Oopen(file, node->path, H5P_DEFAULT);
    g_auto(weld_arena) arena = {0};
    if (object < 0)
        return weld_fail_hdf5(err, "open");
    if (H5Iget_type(object) != kinds[node->kind] ||
        (node->kind == WELD_NODE_TYPE && weld_type_of(object, err) != node->origins->stored->type))
        return weld_fail(err, "it is another kind of object");
    return (task->part > 0 || check_attributes(verifier, object, node, &arena, err)) &&
           (!node->output || check_dataset(verifier, object, task, &arena, err));
}

static bool run_task(void *context, size_t index, struct weld_error *err)
{
    struct verifier *verifier = context;
    const struct task *task = &g_array_index(verifier->tasks, struct task, index);
    hid_t file = weld_files_get(verifier->job->files, verifier->result, err);
    return file >= 0 && (check_node(verifier, file, task, err) ||
                         weld_fail_in(err, "%s: %s does not match the inputs",
                                      verifier->result->path, task->node->path));
}

bool weld_verify(struct weld_job *job, struct weld_input *result, struct weld_error *err)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    struct verifier verifier = {.job = job, .result = result, .tasks = tasks};
    result->is_result = true;
    WELD_EACH_NODE(node, job->root) {
        uint64_t bytes = node->output ? weld_output_stored_bytes(node->output) : 0;
        size_t parts = job->team->size == 1 ? 1
                                            : CLAMP(bytes / PART_BYTES, 1,
                                                    (uint64_t)PARTS_PER_READER * job->team->size);
        for (size_t part = 0; part < parts; part++)
            g_array_append_vals(tasks, &(struct task){node, part, parts}, 1);
        job->team->counters.datasets +=
            node->output && job->options->verify_only && job->team->rank == 0;
    }
    weld_team_state(job->team, "verifying");
    weld_sources_init(&verifier.sources, job->files, &job->team->counters, 0);
    verifier.sources.plainly = true;
    bool ok = weld_team_run(job->team, tasks->len, run_task, &verifier, err);
    weld_sources_fini(&verifier.sources);
    weld_files_forget(job->files, result);
    return ok && weld_team_barrier(job->team, err);
}
