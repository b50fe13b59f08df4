/* For --append: turns a packed output back into items, so that they are packed with the new ones.
 */
#include "client/pack/format.h"
#include "client/pack/items.h"
#include "client/scan/fetch.h"

struct unpacking {
    struct weld_job *job;
    struct weld_node *old; /* a root of the old output's nodes alone */
    size_t count;
    struct weld_node **groups;
};

static const void *values_at(const struct unpacking *unpacking, const char *path,
                             const struct weld_dataset **shape)
{
    const struct weld_node *node = weld_node_find(unpacking->old, path);
    if (!node || node->kind != WELD_NODE_DATASET || node->origins->dataset->rank < 1 ||
        node->origins->dataset->dims[0] != unpacking->count)
        return NULL;
    struct weld_attribute values = weld_fetched(node->origins);
    *shape = node->origins->dataset;
    return weld_attribute_live(&values, &unpacking->job->arena);
}

static const uint8_t *presence_of(const struct unpacking *unpacking, const struct weld_node *node)
{
    const struct weld_dataset *shape;
    g_autofree char *path = g_strconcat("/" WELD_PACK_PRESENT, node->path, NULL);
    return values_at(unpacking, path, &shape);
}

/* The old output comes first among a node's origins. */
static struct weld_origin *add_old_origin(struct weld_job *job, struct weld_node *node,
                                          enum weld_node_kind kind)
{
    if (weld_node_origin(node, job->old_output))
        return node->origins;
    struct weld_origin origin = *weld_node_add_origin(node);
    origin.input = job->old_output;
    origin.file = job->old_output;
    origin.path = node->path;
    origin.kind = kind;
    memmove(node->origins + 1, node->origins, (node->origin_count - 1) * sizeof origin);
    node->origins[0] = origin;
    if (node->kind != kind)
        weld_conflict(job, "%s: %s is another kind of object than in the inputs",
                      job->options->output, node->path);
    return node->origins;
}

static void add_attribute(struct weld_job *job, struct weld_origin *origin,
                          const struct weld_attribute *attribute)
{
    struct weld_attributes list = {origin->attributes->count + 1, NULL};
    struct weld_attribute *items = weld_arena_new(&job->arena, struct weld_attribute, list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = i + 1 < list.count ? origin->attributes->items[i] : *attribute;
    list.items = items;
    origin->attributes = weld_arena_copy(&job->arena, &list, sizeof list);
}

/* NAME is the dataset whose attributes these are, or NULL for the items' own. */
static void unpack_columns(struct unpacking *unpacking, const char *name)
{
    struct weld_job *job = unpacking->job;
    g_autofree char *path = g_strconcat("/" WELD_PACK_COLUMNS "/",
                                        name ? WELD_PACK_DATA "/" : WELD_PACK_VIEWS, name, NULL);
    const struct weld_node *columns = weld_node_find(unpacking->old, path);
    for (const struct weld_node *column = columns ? columns->first_child : NULL; column;
         column = column->next) {
        const struct weld_dataset *shape;
        const char *rows = values_at(unpacking, column->path, &shape);
        const uint8_t *present = presence_of(unpacking, column);
        for (size_t i = 0; rows && i < unpacking->count; i++) {
            struct weld_origin *origin = weld_node_origin(
                name ? weld_node_child(unpacking->groups[i], name) : unpacking->groups[i],
                job->old_output);
            if (origin && (!present || present[i]))
                add_attribute(job, origin,
                              weld_attribute_from_live(&job->arena, column->name, shape->type,
                                                       shape->rank - 1, shape->dims + 1,
                                                       rows + weld_dataset_bytes(shape) /
                                                                  unpacking->count * i));
        }
    }
}

static bool unpack_data(struct unpacking *unpacking, const struct weld_node *data)
{
    struct weld_job *job = unpacking->job;
    const struct weld_dataset *shape, *packed = data->origins->dataset;
    g_autofree char *path = g_strconcat("/" WELD_PACK_INDEX "/", data->name, NULL);
    const uint64_t *index = values_at(unpacking, path, &shape);
    const uint8_t *present = presence_of(unpacking, data);
    if (!index || !packed || packed->rank < 1 ||
        shape->type != weld_type_known(H5T_NATIVE_UINT64) || shape->rank != 2 ||
        shape->dims[1] != 2)
        return false;
    int64_t *steps = weld_arena_new(&job->arena, int64_t, packed->rank);
    weld_fill(steps, packed->rank, &(int64_t){1}, sizeof *steps);
    g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < unpacking->count; i++, index += 2) {
        if (index[0] > packed->dims[0] || index[1] > packed->dims[0] - index[0])
            return false;
        if (present && !present[i])
            continue;
        struct weld_dataset *rows = g_hash_table_lookup(shapes, GSIZE_TO_POINTER(index[1]));
        if (!rows) {
            g_hash_table_insert(shapes, GSIZE_TO_POINTER(index[1]),
                                rows = weld_arena_copy(&job->arena, packed, sizeof *packed));
            rows->dims[0] = rows->max[0] = index[1];
        }
        struct weld_origin *origin = add_old_origin(
            job, weld_node_add(job, unpacking->groups[i], data->name, WELD_NODE_DATASET),
            WELD_NODE_DATASET);
        hsize_t *start = weld_arena_new(&job->arena, hsize_t, packed->rank);
        const struct weld_attributes *none = origin->attributes;
        start[0] = index[0];
        *origin = *data->origins;
        origin->attributes = none;
        origin->dataset = rows;
        origin->cut_start = start;
        origin->cut_step = steps;
    }
    unpack_columns(unpacking, data->name);
    return true;
}

static void unpack_rest(struct unpacking *unpacking, struct weld_node *source)
{
    struct weld_job *job = unpacking->job;
    struct weld_node *rest = weld_node_child(unpacking->old, WELD_PACK_REST);
    WELD_EACH_NODE(node, rest) {
        struct weld_node *own =
            node == rest ? source
                         : weld_node_add(job,
                                         weld_node_add_groups(
                                             job, source, node->parent->path + strlen(rest->path)),
                                         node->name, node->kind);
        struct weld_origin *origin = add_old_origin(job, own, own->kind);
        if (node->kind == WELD_NODE_LINK)
            *origin = *node->origins;
        for (size_t i = 0; i < node->origins->attributes->count; i++)
            add_attribute(job, origin, &node->origins->attributes->items[i]);
    }
}

/* Moves the old output's origins from below FROM to the same paths below TO. */
static void separate(struct weld_job *job, struct weld_node *from, struct weld_node *to)
{
    WELD_EACH_CHILD(node, from) {
        if (!weld_node_origin(node, job->old_output))
            continue;
        struct weld_node *own = weld_node_add(job, to, node->name, node->origins->kind);
        *weld_node_add_origin(own) = node->origins[0];
        separate(job, node, own);
        memmove(node->origins, node->origins + 1, --node->origin_count * sizeof *node->origins);
        if (node->origin_count == 0 && !node->first_child)
            weld_node_remove(job, node);
    }
}

bool weld_pack_unpack(struct weld_packing *packing, struct weld_error *err)
{
    static const char *const own_names[] = {WELD_PACK_PATHS,
                                            WELD_PACK_DATA,
                                            WELD_PACK_INDEX,
                                            WELD_PACK_COLUMNS,
                                            WELD_PACK_PRESENT,
                                            WELD_PACK_REST,
                                            NULL};
    struct weld_job *job = packing->job;
    struct unpacking unpacking = {.job = job, .old = weld_tree_new(job)};
    separate(job, packing->source, unpacking.old);
    const struct weld_node *paths = weld_node_child(unpacking.old, WELD_PACK_PATHS),
                           *data = weld_node_child(unpacking.old, WELD_PACK_DATA);
    bool ok = paths && data && paths->kind == WELD_NODE_DATASET &&
              paths->origins->dataset->rank == 1 &&
              paths->origins->dataset->type->class == H5T_STRING &&
              weld_type_is_plain(paths->origins->dataset->type);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    WELD_EACH_NODE(node, unpacking.old) {
        ok &= node->parent != unpacking.old || g_strv_contains(own_names, node->name);
        if (node->kind == WELD_NODE_DATASET && node->parent != data)
            g_ptr_array_add(tables, node);
    }
    if (ok && !weld_fetch(job, tables, err))
        return false;
    unpacking.count = ok ? paths->origins->dataset->dims[0] : 0;
    unpacking.groups = weld_arena_new(&job->arena, struct weld_node *, unpacking.count);
    for (size_t i = 0, width = ok ? paths->origins->dataset->type->size : 0; i < unpacking.count;
         i++) {
        g_autofree char *path =
            g_strndup((const char *)paths->origins->value.data + i * width, width);
        add_old_origin(job, unpacking.groups[i] = weld_node_add_groups(job, packing->source, path),
                       WELD_NODE_GROUP);
    }
    for (const struct weld_node *node = ok ? data->first_child : NULL; ok && node;
         node = node->next)
        ok = unpack_data(&unpacking, node);
    if (ok) {
        unpack_columns(&unpacking, NULL);
        unpack_rest(&unpacking, packing->source);
    } else {
        weld_conflict(
            job, "%s: it is not a packed file, or holds more than one, so `pack` cannot add to it",
            job->options->output);
    }
    return true;
}
