/* Snapshots of Gadget and SWIFT. */
#include "client/jobs/gadget.h"
#include "client/jobs/rules.h"
#include "client/scan/fetch.h"
#include "client/values/common_type.h"
#include "client/values/equal.h"

#define PARTICLES "/PartType"
#define THIS_FILE "NumPart_ThisFile"

enum { MOST_TYPES = 64 };

static struct weld_node *header(const struct weld_job *job)
{
    return weld_node_child(job->root, "Header");
}

bool weld_gadget_detect(const struct weld_job *job)
{
    return header(job) && header(job)->origin_count &&
           weld_origin_attribute(header(job)->origins, THIS_FILE);
}

int weld_gadget_particle_type(const struct weld_node *node)
{
    if (!g_str_has_prefix(node->path, PARTICLES) || !g_ascii_isdigit(node->path[strlen(PARTICLES)]))
        return -1;
    return (int)MIN(g_ascii_strtoull(node->path + strlen(PARTICLES), NULL, 10), MOST_TYPES - 1);
}

static int64_t particles_in(const struct weld_job *job, size_t input, int type)
{
    int64_t counts[MOST_TYPES] = {0};
    weld_origin_integers(weld_node_origin(header(job), weld_job_input(job, input)), THIS_FILE,
                         counts, MOST_TYPES);
    return counts[type];
}

bool weld_gadget_is_complete(const struct weld_job *job, const struct weld_node *node)
{
    int type = weld_gadget_particle_type(node);
    for (size_t i = 0; type >= 0 && i < job->inputs->len; i++)
        if (!weld_node_origin(node, weld_job_input(job, i)) && particles_in(job, i, type) != 0)
            return false;
    return type >= 0;
}

static void check_same(struct weld_job *job, const char *name)
{
    const struct weld_origin *first = header(job)->origins;
    const struct weld_attribute *wanted = weld_origin_attribute(first, name);
    WELD_EACH_ORIGIN(origin, header(job)) {
        const struct weld_attribute *own = weld_origin_attribute(origin, name);
        if (own && wanted && !weld_attributes_agree(own, wanted, job->options->tolerance) &&
            !weld_rule_for(job->options, "/Header", name)) {
            g_autofree char *a = weld_attribute_preview(own), *b = weld_attribute_preview(wanted);
            weld_conflict(job,
                          "%s: /Header has %s %s, but %s has %s: they are not of one snapshot; to "
                          "join them anyway, use --rule '/Header@%s=first'",
                          origin->input->path, name, a, first->input->path, b, name);
            return;
        }
    }
}

static int64_t *fetched_integers(struct weld_job *job, const struct weld_origin *origin)
{
    struct weld_attribute values = weld_fetched(origin);
    int64_t *numbers = weld_arena_new(&job->arena, int64_t, weld_attribute_count(&values));
    weld_attribute_numbers(&values, H5T_NATIVE_INT64, numbers, weld_attribute_count(&values));
    return numbers;
}

/* Every piece has the whole index: for each cell, its piece and its first row there. */
static void plan_cells(struct weld_job *job, struct weld_node *files, struct weld_node *offsets,
                       int type)
{
    const struct weld_dataset *shape = offsets->origins->dataset;
    size_t count = weld_element_count(shape->rank, shape->dims);
    int64_t *piece = fetched_integers(job, files->origins),
            *row = fetched_integers(job, offsets->origins), before = 0;
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < job->inputs->len; before += particles_in(job, i++, type)) {
        int64_t number = (int64_t)i;
        weld_origin_integers(weld_node_origin(header(job), weld_job_input(job, i)), "ThisFile",
                             &number, 1);
        g_hash_table_insert(starts, GSIZE_TO_POINTER(number), GSIZE_TO_POINTER(before));
    }
    bool whole =
        count == weld_element_count(files->origins->dataset->rank, files->origins->dataset->dims) &&
        !job->old_output && job->options->slices->len == 0;
    for (size_t i = 0; whole && i < count; i++) {
        whole = g_hash_table_contains(starts, GSIZE_TO_POINTER(piece[i]));
        row[i] +=
            (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(starts, GSIZE_TO_POINTER(piece[i])));
        piece[i] = 0;
    }
    if (!whole) {
        weld_note(job, "dropped /Cells, whose index does not fit these particles");
        weld_node_remove(job, weld_node_child(job->root, "Cells"));
        return;
    }
    const struct weld_type *wide = weld_type_known(H5T_NATIVE_INT64);
    weld_output_from_memory(job, files, wide, shape->rank, shape->dims, piece)->dataset.type =
        files->origins->dataset->type;
    weld_output_from_memory(job, offsets, wide, shape->rank, shape->dims, row)->dataset.type =
        before > INT32_MAX ? wide : shape->type;
}

bool weld_gadget_plan(struct weld_job *job, struct weld_error *err)
{
    int64_t declared = 0;
    weld_origin_integers(header(job)->origins, "NumFilesPerSnapshot", &declared, 1);
    weld_rule_count_files(job, "NumFilesPerSnapshot", declared);
    check_same(job, "Time");
    check_same(job, "MassTable");
    for (int type = 0; type < MOST_TYPES; type++) {
        g_autofree char *files_path = g_strdup_printf("/Cells/Files" PARTICLES "%d", type),
                        *offsets_path =
                            g_strdup_printf("/Cells/OffsetsInFile" PARTICLES "%d", type);
        struct weld_node *files = weld_node_find(job->root, files_path),
                         *offsets = weld_node_find(job->root, offsets_path);
        if (!files || !offsets || files->kind != WELD_NODE_DATASET ||
            offsets->kind != WELD_NODE_DATASET || weld_rule_for(job->options, offsets_path, NULL))
            continue;
        /* One copy is enough. */
        files->origin_count = offsets->origin_count = 1;
        if (!weld_fetch_node(job, files, err) || !weld_fetch_node(job, offsets, err))
            return false;
        plan_cells(job, files, offsets, type);
    }
    return true;
}

void weld_gadget_update_header(struct weld_job *job)
{
    int64_t rows[MOST_TYPES] = {0}, low[MOST_TYPES], high[MOST_TYPES], ones[MOST_TYPES];
    WELD_EACH_NODE(node, job->root)
        if (node->output && node->output->dataset.rank > 0 && weld_gadget_particle_type(node) >= 0)
            rows[weld_gadget_particle_type(node)] =
                MAX(rows[weld_gadget_particle_type(node)], (int64_t)node->output->dataset.dims[0]);
    bool has_high_word = weld_origin_attribute(header(job)->origins, "NumPart_Total_HighWord");
    for (int type = 0; type < MOST_TYPES; type++) {
        low[type] = has_high_word ? rows[type] & UINT32_MAX : rows[type];
        high[type] = rows[type] >> 32;
        ones[type] = 1;
    }
    const struct {
        const char *name;
        const int64_t *values;
    } updates[] = {{THIS_FILE, rows},
                   {"NumPart_Total", low},
                   {"NumPart_Total_HighWord", high},
                   {"TotalNumberOfParticles", rows},
                   {"NumFilesPerSnapshot", ones},
                   {"ThisFile", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(updates); i++)
        if (weld_origin_integers(header(job)->origins, updates[i].name, NULL, 0) <= MOST_TYPES)
            weld_node_set_integers(job, header(job), updates[i].name, updates[i].values);
}
