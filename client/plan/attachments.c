/* Decides the attributes by which datasets and their scales name each other. */
#include "client/plan/dimension_ids.h"
#include "client/plan/scales.h"
#include "client/plan/steps.h"
#include "client/values/common_type.h"
#include "client/values/convert.h"
#include <string.h>

struct user {
    const struct weld_reference *dataset;
    int32_t axis;
};

static struct weld_reference *reference_to(struct weld_job *job, const struct weld_node *node)
{
    return weld_arena_copy(&job->arena, &(struct weld_reference){.path = node->path},
                           sizeof(struct weld_reference));
}

static void shift_labels(struct weld_job *job, struct weld_node *node)
{
    int rank = node->output->dataset.rank;
    const struct weld_attribute *labels = weld_origin_attribute(node->origins, "DIMENSION_LABELS");
    if (!labels || weld_attribute_count(labels) + 1 != (size_t)rank)
        return;
    char *shifted = weld_arena_alloc(&job->arena, rank * labels->type->size);
    memcpy(shifted + labels->type->size, weld_attribute_live(labels, &job->arena),
           (rank - 1) * labels->type->size);
    weld_node_set_attribute(node, weld_attribute_from_live(&job->arena, labels->name, labels->type,
                                                           1, (hsize_t[]){rank}, shifted));
}

/* USERS gets, for each scale, the datasets that a planner has attached to it. */
static void list_new_scales(struct weld_job *job, struct weld_node *node, GHashTable *users)
{
    int rank = node->output->dataset.rank;
    hvl_t *list = weld_arena_new(&job->arena, hvl_t, rank);
    bool any = false;
    for (int axis = 0; axis < rank; axis++) {
        struct weld_node *scale = node->scales[axis];
        if (!scale || weld_node_is_scale(node))
            continue;
        any = true;
        list[axis] = (hvl_t){1, weld_arena_alloc(&job->arena, sizeof(hobj_ref_t))};
        weld_reference_store(list[axis].p, reference_to(job, scale));
        if (!g_hash_table_contains(users, scale))
            g_hash_table_insert(users, scale, g_array_new(false, true, sizeof(struct user)));
        g_array_append_vals(g_hash_table_lookup(users, scale),
                            &(struct user){reference_to(job, node), axis}, 1);
    }
    weld_hid type = H5Tvlen_create(H5T_STD_REF_OBJ);
    if (any)
        weld_node_set_attribute(node, weld_attribute_from_live(&job->arena, "DIMENSION_LIST",
                                                               weld_type_known(type), 1,
                                                               (hsize_t[]){rank}, list));
    else
        weld_node_drop_attribute(job, node, "DIMENSION_LIST");
    if (node->origin_count)
        shift_labels(job, node);
}

/* Takes scales that the output lacks out of the list. */
static void list_remaining_scales(struct weld_job *job, struct weld_node *node)
{
    const struct weld_attribute *old = NULL;
    WELD_EACH_ORIGIN(origin, node)
        if ((old = weld_origin_attribute(origin, "DIMENSION_LIST")))
            break;
    if (!old || old->type->class != H5T_VLEN || old->type->base->class != H5T_REFERENCE)
        return;
    g_auto(weld_arena) arena = {0};
    hvl_t *list = weld_attribute_live(old, &arena);
    size_t size = old->type->base->size, left = 0, lost = 0;
    for (size_t axis = 0; axis < weld_attribute_count(old); axis++) {
        char *slots = list[axis].p;
        size_t kept = 0;
        for (size_t i = 0; i < list[axis].len; i++)
            if (!weld_reference_at(slots + i * size) ||
                weld_node_find(node, weld_reference_at(slots + i * size)->path))
                memmove(slots + kept++ * size, slots + i * size, size);
        lost += list[axis].len - kept;
        left += list[axis].len = kept;
    }
    if (lost && left)
        weld_node_set_attribute(node, weld_attribute_from_live(&job->arena, old->name, old->type,
                                                               old->rank, old->dims, list));
    else if (lost)
        weld_node_drop_attribute(job, node, old->name);
}

static bool is_user_list(const struct weld_attribute *list)
{
    return list && list->type->class == H5T_COMPOUND && list->type->member_count == 2 &&
           list->type->members[0].type->class == H5T_REFERENCE &&
           list->type->members[1].type->class == H5T_INTEGER;
}

/* Adds the users that ORIGIN lists and that still are users. */
static void add_old_users(struct weld_job *job, const struct weld_attribute *list, GHashTable *seen,
                          GArray *users, struct weld_arena *arena)
{
    const struct weld_member *members = list->type->members;
    const char *entries = weld_attribute_live(list, arena);
    for (size_t i = 0; i < weld_attribute_count(list); i++, entries += list->type->size) {
        struct user user = {weld_reference_at(entries + members[0].offset),
                            (int32_t)weld_number_at(members[1].type, entries + members[1].offset)};
        const struct weld_node *node =
            user.dataset ? weld_node_find(job->root, user.dataset->path) : NULL;
        if (user.dataset &&
            (!node || node->scales ||
             !g_hash_table_add(seen, g_strdup_printf("%d %s", user.axis, user.dataset->path))))
            continue;
        g_array_append_val(users, user);
    }
}

static const struct weld_type *usual_user_type(void)
{
    struct weld_member members[] = {{.name = "dataset", .type = weld_type_known(H5T_STD_REF_OBJ)},
                                    {.name = "dimension", .type = weld_type_known(H5T_NATIVE_INT)}};
    return weld_compound_type(members, 2, true);
}

static void list_users(struct weld_job *job, struct weld_node *scale, const GArray *attached)
{
    g_auto(weld_arena) arena = {0};
    g_autoptr(GArray) users = g_array_new(false, true, sizeof(struct user));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct weld_attribute *last = NULL;
    const struct weld_type *type = NULL;
    WELD_EACH_ORIGIN(origin, scale) {
        const struct weld_attribute *list = weld_origin_attribute(origin, "REFERENCE_LIST");
        if (is_user_list(list) && !(last && weld_attributes_equal(last, list)))
            add_old_users(job, last = list, seen, users, &arena);
        type = type || !last ? type : last->type;
    }
    if (!attached &&
        (!last || (scale->origin_count == 1 && users->len == weld_attribute_count(last))))
        return;
    if (attached)
        g_array_append_vals(users, attached->data, attached->len);
    type = type ? type : usual_user_type();
    char *entries = weld_arena_alloc(&arena, users->len * type->size);
    for (guint i = 0; i < users->len; i++) {
        const struct user *user = &g_array_index(users, struct user, i);
        weld_reference_store(entries + i * type->size + type->members[0].offset, user->dataset);
        memcpy(entries + i * type->size + type->members[1].offset,
               weld_number_bytes(&arena, type->members[1].type, user->axis).data,
               type->members[1].type->size);
    }
    if (users->len)
        weld_node_set_attribute(scale,
                                weld_attribute_from_live(&job->arena, "REFERENCE_LIST", type, 1,
                                                         (hsize_t[]){users->len}, entries));
    else
        weld_node_drop_attribute(job, scale, "REFERENCE_LIST");
}

void weld_plan_scales(struct weld_job *job)
{
    g_autoptr(GHashTable) users =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    WELD_EACH_NODE(node, job->root)
        if (node->scales)
            list_new_scales(job, node, users);
        else if (node->kind == WELD_NODE_DATASET)
            list_remaining_scales(job, node);
    WELD_EACH_NODE(node, job->root)
        if (node->kind == WELD_NODE_DATASET)
            list_users(job, node, g_hash_table_lookup(users, node));
    if (job->netcdf && (job->inputs->len > 1 || g_hash_table_size(users) > 0))
        weld_plan_dimension_ids(job);
}
