/* Enters the records of a survey in the tree. */
#include "client/scan/records.h"

enum blob_kind { ATTRIBUTES, DESCRIPTION };

static void *decode_attributes(struct weld_arena *arena, struct weld_cursor *in)
{
    struct weld_error err;
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct weld_attribute));
    while (weld_cursor_more(in)) {
        struct weld_attribute attribute;
        hsize_t dims[WELD_MAX_RANK];
        if (!weld_get_attribute(in, &attribute, dims, &err))
            g_error("%s", err.message);
        attribute.dims =
            attribute.rank > 0 ? weld_arena_copy(arena, dims, attribute.rank * sizeof *dims) : NULL;
        g_array_append_val(items, attribute);
    }
    struct weld_attributes list = {
        items->len, weld_arena_copy(arena, items->data, items->len * sizeof *list.items)};
    return weld_arena_copy(arena, &list, sizeof list);
}

static const void *get_blob(struct weld_records *records, enum blob_kind kind)
{
    struct weld_arena *arena = &records->job->arena;
    size_t number = weld_get_uint(&records->in);
    if (number > 0)
        return records->blobs->pdata[number - 1];
    struct weld_bytes bytes = weld_get_bytes(&records->in);
    void *value = g_hash_table_lookup(records->known[kind], &bytes);
    if (!value) {
        struct weld_error err;
        bytes = weld_bytes_kept(arena, bytes);
        struct weld_cursor in = weld_cursor_on(bytes);
        if (kind == ATTRIBUTES)
            value = decode_attributes(arena, &in);
        else if (!weld_get_dataset(&in, value = weld_arena_new(arena, struct weld_dataset, 1),
                                   &err))
            g_error("%s", err.message);
        g_hash_table_insert(records->known[kind], weld_arena_copy(arena, &bytes, sizeof bytes),
                            value);
    }
    g_ptr_array_add(records->blobs, value);
    return value;
}

static void enter_object(struct weld_records *records, struct weld_node *node,
                         struct weld_origin *origin);

/* NODE is NULL where the records are only passed over. */
static void enter_links(struct weld_records *records, struct weld_node *node,
                        const struct weld_origin *group)
{
    struct weld_job *job = records->job;
    struct weld_cursor *in = &records->in;
    for (const char *name; *(name = weld_get_text(in));) {
        struct weld_node *child = node ? weld_node_add(job, node, name, WELD_NODE_UNOPENED) : NULL;
        struct weld_origin unused = {0}, *origin = child ? weld_node_add_origin(child) : &unused;
        bool utf8_name = weld_get_uint(in);
        origin->input = group->input;
        origin->file = group->file;
        origin->link_class = weld_get_uint(in);
        if (child) {
            child->utf8_name = child->origin_count == 1 ? utf8_name : child->utf8_name;
            origin->path =
                g_str_equal(group->path, node->path)
                    ? child->path
                    : weld_arena_printf(&job->arena, "%s/%s",
                                        g_str_equal(group->path, "/") ? "" : group->path, name);
        }
        if (origin->link_class != H5L_TYPE_HARD) {
            origin->kind = WELD_NODE_LINK;
            origin->value = weld_bytes_kept(&job->arena, weld_get_bytes(in));
            origin->value.size -= 2;
            continue;
        }
        origin->address = weld_get_uint(in);
        if (weld_get_uint(in))
            enter_object(records, child, origin);
    }
}

static void enter_object(struct weld_records *records, struct weld_node *node,
                         struct weld_origin *origin)
{
    struct weld_job *job = records->job;
    struct weld_cursor *in = &records->in;
    origin->kind = weld_get_uint(in);
    origin->address = weld_get_uint(in);
    bool many_names = weld_get_uint(in);
    origin->order = weld_get_uint(in);
    const char *comment = weld_get_text_or_null(in);
    origin->comment = comment ? weld_arena_text(&job->arena, comment) : NULL;
    origin->attributes = get_blob(records, ATTRIBUTES);
    struct weld_node *first =
        node && (many_names || job->options->follow)
            ? weld_tree_object(job, origin->input, origin->file, origin->address, node)
            : node;
    if (node && node->kind == WELD_NODE_UNOPENED)
        node->kind = origin->kind;
    if (origin->kind == WELD_NODE_GROUP) {
        enter_links(records, first == node ? node : NULL, origin);
    } else {
        origin->dataset = origin->stored = get_blob(records, DESCRIPTION);
        origin->committed = weld_get_uint(in);
        origin->stored_bytes = weld_get_uint(in);
        origin->data_offset = weld_get_uint(in);
    }
    bool uses_types = origin->committed;
    for (size_t i = 0; i < origin->attributes->count; i++)
        uses_types |= origin->attributes->items[i].committed != 0;
    origin->input->entangled |= many_names || uses_types;
    if (first != node) {
        origin->kind = WELD_NODE_HARD_LINK;
        origin->same_as = first;
    }
}

const char *weld_records_enter(struct weld_records *records, struct weld_node *node, size_t index,
                               enum weld_depth depth)
{
    struct weld_origin *origin = &node->origins[index];
    const char *failure = weld_get_text_or_null(&records->in);
    if (failure)
        return failure;
    if (weld_origin_is_file(origin)) {
        struct weld_input *input = origin->input;
        records->job->netcdf |= input->netcdf = weld_get_uint(&records->in);
        input->usual_format = weld_get_uint(&records->in);
        input->user_block_bytes = weld_get_uint(&records->in);
        input->user_block = weld_get_bytes(&records->in);
        if (input->user_block.size)
            input->user_block = weld_bytes_kept(&records->job->arena, input->user_block);
    }
    if (depth != WELD_PEEK)
        enter_object(records, node, origin);
    return NULL;
}
