/* The output's tree. */
#include "client/plan/output.h"
#include <fnmatch.h>
#include <string.h>

enum { FEW_CHILDREN = 8 };

struct weld_node *weld_node_after(const struct weld_node *node, const struct weld_node *root)
{
    if (node->first_child && !node->removed)
        return node->first_child;
    while (node != root && !node->next)
        node = node->parent;
    return node == root ? NULL : node->next;
}

struct weld_node *weld_tree_new(struct weld_job *job)
{
    struct weld_node *root = weld_arena_new(&job->arena, struct weld_node, 1);
    *root = (struct weld_node){.name = "", .path = "/", .kind = WELD_NODE_GROUP};
    return root;
}

struct weld_node *weld_node_child(const struct weld_node *parent, const char *name)
{
    if (!parent)
        return NULL;
    if (parent->by_name)
        return g_hash_table_lookup(parent->by_name, name);
    WELD_EACH_CHILD(child, parent)
        if (g_str_equal(child->name, name))
            return child;
    return NULL;
}

struct weld_node *weld_node_add(struct weld_job *job, struct weld_node *parent, const char *name,
                                enum weld_node_kind kind)
{
    struct weld_node *node = weld_node_child(parent, name);
    if (node)
        return node;
    size_t above = parent->parent ? strlen(parent->path) : 0, length = strlen(name);
    char *path = weld_arena_alloc(&job->arena, above + length + 2);
    memcpy(mempcpy(mempcpy(path, parent->path, above), "/", 1), name, length);
    node = weld_arena_new(&job->arena, struct weld_node, 1);
    *node = (struct weld_node){.name = path + above + 1,
                               .path = path,
                               .kind = kind,
                               .parent = parent,
                               .previous = parent->last_child,
                               .utf8_name = !g_str_is_ascii(name)};
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = node;
    parent->last_child = node;
    if (++parent->child_count > FEW_CHILDREN && !parent->by_name) {
        parent->by_name = g_hash_table_new(g_str_hash, g_str_equal);
        WELD_EACH_CHILD(child, parent)
            g_hash_table_insert(parent->by_name, (char *)child->name, child);
    } else if (parent->by_name) {
        g_hash_table_insert(parent->by_name, (char *)node->name, node);
    }
    return node;
}

struct weld_node *weld_node_add_groups(struct weld_job *job, struct weld_node *from,
                                       const char *path)
{
    g_autofree char *names = g_strdup(path);
    char *rest = NULL;
    for (const char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        from = weld_node_add(job, from, name, WELD_NODE_GROUP);
    return from;
}

struct weld_node *weld_node_find(const struct weld_node *from, const char *path)
{
    g_autofree char *names = g_strdup(path);
    char *rest = NULL;
    while (path[0] == '/' && from->parent)
        from = from->parent;
    for (const char *name = strtok_r(names, "/", &rest);
         name && from && from->kind != WELD_NODE_UNOPENED; name = strtok_r(NULL, "/", &rest)) {
        const struct weld_node *child = weld_node_child(from, name);
        from = child                     ? child
               : g_str_equal(name, "..") ? from->parent
               : g_str_equal(name, ".")  ? from
                                         : NULL;
        if (from && from->same_as)
            from = weld_node_is_removed(from->same_as) ? NULL : from->same_as;
    }
    return (struct weld_node *)from;
}

void weld_node_remove(struct weld_job *job, struct weld_node *node)
{
    struct weld_node *parent = node->parent;
    *(node->previous ? &node->previous->next : &parent->first_child) = node->next;
    *(node->next ? &node->next->previous : &parent->last_child) = node->previous;
    if (parent->by_name)
        g_hash_table_remove(parent->by_name, node->name);
    parent->child_count--;
    node->removed = true;
    g_ptr_array_add(job->removed, node);
}

bool weld_node_is_removed(const struct weld_node *node)
{
    while (node && !node->removed)
        node = node->parent;
    return node != NULL;
}

struct weld_origin *weld_node_add_origin(struct weld_node *node)
{
    static const struct weld_attributes none;
    if (node->origin_count == node->origin_room)
        node->origins = g_renew(struct weld_origin, node->origins,
                                node->origin_room += 1 + node->origin_room / 2);
    node->origins[node->origin_count] = (struct weld_origin){.attributes = &none};
    return &node->origins[node->origin_count++];
}

static int by_input(const void *a, const void *b)
{
    size_t left = ((const struct weld_origin *)a)->input->index,
           right = ((const struct weld_origin *)b)->input->index;
    return (left > right) - (left < right);
}

struct weld_origin *weld_node_origin(const struct weld_node *node, const struct weld_input *input)
{
    if (!node || !input || node->origin_count == 0)
        return NULL;
    return bsearch(&(struct weld_origin){.input = (struct weld_input *)input}, node->origins,
                   node->origin_count, sizeof *node->origins, by_input);
}

const struct weld_attribute *weld_origin_attribute(const struct weld_origin *origin,
                                                   const char *name)
{
    return origin ? weld_attributes_find(origin->attributes, name) : NULL;
}

size_t weld_origin_integers(const struct weld_origin *origin, const char *name, int64_t *out,
                            size_t most)
{
    return weld_attribute_numbers(weld_origin_attribute(origin, name), H5T_NATIVE_INT64, out, most);
}

bool weld_origin_says(const struct weld_origin *origin, const char *name, const char *text)
{
    g_autofree char *held = weld_attribute_text(weld_origin_attribute(origin, name));
    return g_strcmp0(held, text) == 0;
}

void weld_tree_follow_inputs(struct weld_job *job)
{
    for (guint i = 0; i < job->inputs->len; i++)
        weld_job_input(job, i)->index = i;
    WELD_EACH_NODE(node, job->root) {
        unsigned kept = 0, had = node->origin_count;
        WELD_EACH_ORIGIN(origin, node)
            if (origin->input->index < job->inputs->len &&
                weld_job_input(job, origin->input->index) == origin->input)
                node->origins[kept++] = *origin;
        node->origin_count = kept;
        if (kept > 1)
            qsort(node->origins, kept, sizeof *node->origins, by_input);
        if (kept == 0 && had > 0 && node->parent)
            weld_node_remove(job, node);
    }
}

struct weld_node *weld_tree_object(struct weld_job *job, const struct weld_input *input,
                                   const struct weld_input *file, uint64_t address,
                                   struct weld_node *add)
{
    /* Followed links reach one file by many ways. */
    g_autofree char *real =
        job->options->follow && !file->through ? realpath(file->path, NULL) : NULL;
    g_autofree char *key =
        g_strdup_printf("%p %" PRIx64 " %s", (const void *)input, address, real ? real : "");
    struct weld_node *node = g_hash_table_lookup(job->objects, key);
    if (!node && add)
        g_hash_table_insert(job->objects, g_steal_pointer(&key), node = add);
    return node;
}

const struct weld_attribute *weld_node_decision(const struct weld_node *node, const char *name)
{
    for (guint i = node->decided ? node->decided->len : 0; i-- > 0;)
        if (g_str_equal(((struct weld_attribute *)node->decided->pdata[i])->name, name))
            return node->decided->pdata[i];
    return NULL;
}

void weld_node_set_attribute(struct weld_node *node, const struct weld_attribute *attribute)
{
    if (!node->decided)
        node->decided = g_ptr_array_new();
    g_ptr_array_remove(node->decided, (void *)weld_node_decision(node, attribute->name));
    g_ptr_array_add(node->decided, (void *)attribute);
}

void weld_node_drop_attribute(struct weld_job *job, struct weld_node *node, const char *name)
{
    struct weld_attribute *dropped = weld_arena_new(&job->arena, struct weld_attribute, 1);
    dropped->name = weld_arena_text(&job->arena, name);
    weld_node_set_attribute(node, dropped);
}

void weld_node_set_integers(struct weld_job *job, struct weld_node *node, const char *name,
                            const int64_t *values)
{
    const struct weld_attribute *old = NULL;
    WELD_EACH_ORIGIN(origin, node)
        if ((old = weld_origin_attribute(origin, name)))
            break;
    if (!old || !weld_type_is_number(old->type))
        return;
    values = values ? values : weld_arena_new(&job->arena, int64_t, weld_attribute_count(old));
    const struct weld_attribute *same_type = weld_attribute_from_numbers(
        &job->arena, name, old->type, old->rank, old->dims, H5T_NATIVE_INT64, values);
    weld_node_set_attribute(node, same_type
                                      ? same_type
                                      : weld_attribute_from_live(&job->arena, name,
                                                                 weld_type_known(H5T_NATIVE_INT64),
                                                                 old->rank, old->dims, values));
}

bool weld_glob_covers(const char *glob, const char *path)
{
    if (g_str_equal(glob, "/"))
        return true;
    g_autofree char *pattern = g_strconcat(glob[0] == '/' || glob[0] == '*' ? "" : "/", glob, NULL);
    if (g_str_has_suffix(pattern, "/"))
        pattern[strlen(pattern) - 1] = '\0';
    /* A name may itself hold brackets, as units do. */
    return g_str_equal(pattern, path) || fnmatch(pattern, path, FNM_LEADING_DIR) == 0;
}

bool weld_globs_cover(const GPtrArray *globs, const char *path)
{
    for (guint i = 0; i < globs->len; i++)
        if (weld_glob_covers(globs->pdata[i], path))
            return true;
    return false;
}
