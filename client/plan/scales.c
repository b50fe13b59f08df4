/* Dimension scales and coordinates, as the inputs have them. */
#include "client/plan/scales.h"
#include "client/plan/output.h"

#define PLACEHOLDER "This is a netCDF dimension but not a netCDF variable"
#define SCALE_CLASS "DIMENSION_SCALE"

bool weld_origin_is_scale(const struct weld_origin *origin)
{
    return origin->kind == WELD_NODE_DATASET && weld_origin_says(origin, "CLASS", SCALE_CLASS);
}

bool weld_origin_is_placeholder(const struct weld_origin *origin)
{
    g_autofree char *name = weld_attribute_text(weld_origin_attribute(origin, "NAME"));
    return name && g_str_has_prefix(name, PLACEHOLDER) && weld_origin_is_scale(origin) &&
           origin->dataset->rank == 1;
}

bool weld_node_is_scale(const struct weld_node *node)
{
    g_autofree char *decided = weld_node_decision(node, "CLASS")
                                   ? weld_attribute_text(weld_node_decision(node, "CLASS"))
                                   : NULL;
    return g_strcmp0(decided, SCALE_CLASS) == 0 ||
           (node->origin_count > 0 && weld_origin_is_scale(node->origins));
}

struct weld_node *weld_scale_by_id(const struct weld_node *node, const struct weld_input *input,
                                   int64_t id)
{
    for (const struct weld_node *group = node->parent; group; group = group->parent)
        WELD_EACH_CHILD(child, group) {
            const struct weld_origin *origin = weld_node_origin(child, input);
            int64_t own;
            if (weld_origin_integers(origin, "_Netcdf4Dimid", &own, 1) && own == id &&
                weld_origin_is_scale(origin))
                return child;
        }
    return NULL;
}

static hvl_t *dimension_list(const struct weld_origin *origin, struct weld_arena *arena)
{
    const struct weld_attribute *list = weld_origin_attribute(origin, "DIMENSION_LIST");
    bool usual = list && origin->dataset && list->type->class == H5T_VLEN &&
                 list->type->base->class == H5T_REFERENCE &&
                 weld_attribute_count(list) == (size_t)origin->dataset->rank;
    return usual ? weld_attribute_live(list, arena) : NULL;
}

static struct weld_node *target_of(const struct weld_node *node, const void *slot)
{
    struct weld_node *target =
        weld_reference_at(slot) ? weld_node_find(node, weld_reference_at(slot)->path) : NULL;
    return target && target->kind == WELD_NODE_DATASET ? target : NULL;
}

void weld_origin_scales(struct weld_node *node, const struct weld_origin *origin,
                        struct weld_node *scales[WELD_MAX_RANK])
{
    g_auto(weld_arena) arena = {0};
    const hvl_t *list = dimension_list(origin, &arena);
    int64_t ids[WELD_MAX_RANK];
    bool is_scale = !list && weld_origin_is_scale(origin);
    size_t id_count = is_scale && origin->dataset->rank > 1
                          ? weld_origin_integers(origin, "_Netcdf4Coordinates", ids, WELD_MAX_RANK)
                          : 0;
    for (int i = 0; i < WELD_MAX_RANK; i++)
        scales[i] = i >= origin->dataset->rank ? NULL
                    : list && list[i].len > 0  ? target_of(node, list[i].p)
                    : is_scale && i == 0       ? node
                    : (size_t)i < id_count     ? weld_scale_by_id(node, origin->input, ids[i])
                                               : NULL;
}

/* As CF says: by path, or by name in the variable's group and those above. */
static void add_named(const struct weld_node *node, const struct weld_attribute *attribute,
                      GPtrArray *nodes)
{
    g_autofree char *text = weld_attribute_text(attribute);
    g_auto(GStrv) names = text ? g_strsplit_set(text, " \t\n:", -1) : NULL;
    for (char **name = names; name && *name; name++) {
        struct weld_node *found = NULL;
        for (const struct weld_node *group = node->parent; **name && group && !found;
             group = group->parent)
            found = weld_node_find(group, *name);
        if (found && found->kind != WELD_NODE_GROUP)
            g_ptr_array_add(nodes, found);
    }
}

void weld_node_coordinates(struct weld_node *node, GPtrArray *nodes)
{
    static const char *const namers[] = {"coordinates", "bounds", "climatology", "grid_mapping"};
    const struct weld_attributes *last = NULL;
    WELD_EACH_ORIGIN(origin, node) {
        if (origin->kind != WELD_NODE_DATASET || origin->attributes == last ||
            origin->attributes->count == 0)
            continue;
        last = origin->attributes;
        for (size_t i = 0; i < G_N_ELEMENTS(namers); i++)
            add_named(node, weld_origin_attribute(origin, namers[i]), nodes);
        g_auto(weld_arena) arena = {0};
        const struct weld_attribute *attribute = weld_origin_attribute(origin, "DIMENSION_LIST");
        const hvl_t *list = dimension_list(origin, &arena);
        for (int axis = 0; list && axis < origin->dataset->rank; axis++)
            for (size_t k = 0; k < list[axis].len; k++) {
                const struct weld_reference *scale =
                    weld_reference_at((char *)list[axis].p + k * attribute->type->base->size);
                struct weld_node *found = scale ? weld_node_find(node, scale->path) : NULL;
                if (found)
                    g_ptr_array_add(nodes, found);
            }
    }
}

GHashTable *weld_tree_coordinates(struct weld_node *root)
{
    GHashTable *coordinates = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    WELD_EACH_NODE(node, root) {
        g_ptr_array_set_size(named, 0);
        if (weld_node_is_scale(node))
            g_ptr_array_add(named, node);
        weld_node_coordinates(node, named);
        for (guint i = 0; i < named->len; i++)
            g_hash_table_add(coordinates, named->pdata[i]);
    }
    return coordinates;
}

void weld_tree_link_bounds(struct weld_node *root)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    WELD_EACH_NODE(node, root) {
        if (node->kind != WELD_NODE_DATASET || node->origin_count == 0)
            continue;
        g_ptr_array_set_size(named, 0);
        add_named(node, weld_origin_attribute(node->origins, "bounds"), named);
        add_named(node, weld_origin_attribute(node->origins, "climatology"), named);
        for (guint i = 0; i < named->len; i++)
            ((struct weld_node *)named->pdata[i])->bounds_of = node;
    }
}

void weld_node_set_scales(struct weld_job *job, struct weld_node *node,
                          struct weld_node *const *scales)
{
    node->scales =
        weld_arena_copy(&job->arena, scales, node->output->dataset.rank * sizeof *scales);
}

void weld_node_make_scale(struct weld_job *job, struct weld_node *node)
{
    weld_node_set_attribute(node, weld_attribute_from_text(&job->arena, "CLASS", SCALE_CLASS));
    weld_node_set_attribute(node, weld_attribute_from_text(&job->arena, "NAME", node->name));
}

void weld_node_plan_placeholder(struct weld_job *job, struct weld_node *node, hsize_t length,
                                bool unlimited)
{
    const struct weld_origin *old = weld_node_origin(node, job->old_output);
    struct weld_dataset fresh;
    weld_dataset_init(&fresh, weld_type_known(H5T_IEEE_F32BE), 1, &length);
    struct weld_output *output =
        weld_output_start(job, node, node->origin_count ? node->origins->dataset : &fresh);
    node->kind = WELD_NODE_DATASET;
    /* netCDF takes an unlimited dimension's length from its variables. */
    unlimited |= output->dataset.max[0] == H5S_UNLIMITED;
    output->dataset.dims[0] = !unlimited ? length : old ? old->dataset->dims[0] : 0;
    output->dataset.max[0] = unlimited ? H5S_UNLIMITED : length;
    if (old && output->dataset.dims[0] == old->dataset->dims[0])
        weld_output_add(&job->arena, output, old, NULL, NULL, NULL);
    g_autofree char *name =
        g_strdup_printf(PLACEHOLDER ".%10llu", (unsigned long long)output->dataset.dims[0]);
    weld_node_make_scale(job, node);
    weld_node_set_attribute(node, weld_attribute_from_text(&job->arena, "NAME", name));
}
