/* --link: the same plan, as virtual mappings and external links. */
#include "client/input/names.h"
#include "client/plan/steps.h"
#include "proto/data/selection.h"

static const char *way_to(const struct weld_job *job, const struct weld_input *file,
                          GHashTable *ways)
{
    if (!g_hash_table_contains(ways, file))
        g_hash_table_insert(ways, (void *)file, weld_path_from_output(job->options, file->path));
    return g_hash_table_lookup(ways, file);
}

static void make_external(struct weld_job *job, struct weld_node *node,
                          const struct weld_origin *origin, GHashTable *ways)
{
    g_autoptr(GString) value = g_string_append_c(g_string_new(NULL), '\0');
    g_string_append(
        g_string_append_c(g_string_append(value, way_to(job, origin->file, ways)), '\0'),
        origin->path);
    struct weld_origin link = {
        .input = origin->input,
        .path = origin->path,
        .kind = WELD_NODE_LINK,
        .link_class = H5L_TYPE_EXTERNAL,
        .attributes = origin->attributes,
        .value = weld_bytes_kept(&job->arena, (struct weld_bytes){value->str, value->len + 1})};
    node->origins[0] = link;
    node->origin_count = 1;
    node->kind = WELD_NODE_LINK;
    g_clear_pointer(&node->output, weld_output_fini);
}

static const char *obstacle(const struct weld_output *output, const struct weld_piece *piece)
{
    for (int i = 0; i < output->dataset.rank; i++)
        if (weld_piece_step(piece, i) < 0)
            return "be reversed";
    if (weld_combine_is_arithmetic(output->combine))
        return "be combined";
    return weld_piece_is_unchanged(output, piece) ? NULL : "need converting";
}

static void make_virtual(struct weld_job *job, struct weld_output *output, GHashTable *ways)
{
    int rank = output->dataset.rank;
    output->mappings = g_string_new(NULL);
    output->dataset.layout = H5D_VIRTUAL;
    output->dataset.pipeline = weld_pipeline_make(NULL, 0);
    output->dataset.chunk_options = 0;
    for (guint i = 0, count = output->pieces->len; i < count; i++) {
        /* Of mappings that overlap, HDF5 shows the last. */
        const struct weld_piece *piece = weld_output_piece(
            output, output->disjoint || output->combine == WELD_COMBINE_LAST ? i : count - 1 - i);
        struct weld_box place, source;
        hsize_t step[WELD_MAX_RANK];
        weld_box_init(&place, rank, piece->to, piece->count);
        if (weld_box_elements(&place) == 0)
            continue;
        weld_piece_source_box(piece, &place, &source, step);
        weld_put_mapping(output->mappings,
                         &(struct weld_mapping){way_to(job, piece->origin->file, ways),
                                                piece->origin->path, source.rank, rank,
                                                piece->origin->stored->dims, source.start,
                                                piece->step ? step : NULL, source.count, piece->to,
                                                NULL, piece->count});
    }
}

static void link_dataset(struct weld_job *job, struct weld_node *node, GHashTable *ways)
{
    struct weld_output *output = node->output;
    const struct weld_dataset *dataset = &output->dataset;
    /* Scalars, references, and what the job itself computed are small, and are copied. */
    bool copies = output->pieces->len == 0 || dataset->rank <= 0 || dataset->type->has_reference ||
                  weld_dataset_bytes(dataset) == 0;
    WELD_EACH_PIECE(piece, output) {
        copies |= !piece->origin;
        if (piece->origin && dataset->rank > 0 && obstacle(output, piece)) {
            weld_conflict(job, "%s: %s: its values would %s, which --link cannot do",
                          piece->origin->file->path, piece->origin->path, obstacle(output, piece));
            return;
        }
    }
    /* netCDF matches a variable's dimensions within one file only. */
    const struct weld_piece *first = output->pieces->len ? weld_output_piece(output, 0) : NULL;
    if (job->options->job == WELD_MERGE && !job->netcdf && output->pieces->len == 1 &&
        first->origin && first->new_axes == 0 && weld_piece_is_whole(first, dataset->rank) &&
        weld_piece_is_unchanged(output, first))
        make_external(job, node, first->origin, ways);
    else if (!copies)
        make_virtual(job, output, ways);
}

void weld_plan_links(struct weld_job *job)
{
    g_autoptr(GHashTable) ways = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    WELD_EACH_NODE(node, job->root)
        if (node->kind == WELD_NODE_UNOPENED)
            make_external(job, node, node->origins, ways);
        else if (node->output)
            link_dataset(job, node, ways);
    WELD_EACH_NODE(node, job->root)
        if (node->same_as && node->same_as->kind == WELD_NODE_LINK) {
            node->same_as = NULL;
            make_external(job, node, node->origins, ways);
        }
}
