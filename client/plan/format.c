/* Chooses what all writers of a new file must agree on. */
#include "client/plan/steps.h"

enum { NARROW_INDEX = 4, WIDE_INDEX = 32, OBJECTS_TO_SAMPLE = 16 };

struct sample {
    uint64_t datasets, chunks;
    int objects;
};

static void add_to(struct sample *sample, const struct weld_dataset *dataset)
{
    struct weld_grid grid;
    if (dataset->layout != H5D_CHUNKED)
        return;
    weld_grid_init(&grid, dataset->rank, dataset->dims, dataset->chunk);
    sample->datasets++;
    sample->chunks += MIN(grid.total, 4 * WIDE_INDEX);
}

static herr_t look_at(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    struct sample *sample = context;
    weld_hid object =
        info->type == H5L_TYPE_HARD ? H5Oopen(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
    H5D_chunk_index_t index;
    struct weld_dataset dataset;
    uint64_t committed;
    g_auto(weld_arena) arena = {0};
    if (H5Dget_chunk_index_type(object, &index) >= 0 &&
        weld_dataset_describe(object, &dataset, &committed, &arena, &(struct weld_error){0}))
        add_to(sample, &dataset);
    return ++sample->objects >= OBJECTS_TO_SAMPLE;
}

/* HDF5's wide nodes cost a small dataset 2 KiB; narrow ones cost a large dataset a quarter more. */
static unsigned choose_index_width(struct weld_job *job)
{
    struct sample sample = {0};
    WELD_EACH_NODE(node, job->root)
        if (node->output)
            add_to(&sample, &node->output->dataset);
    const struct weld_input *first = weld_job_input(job, 0);
    hid_t file = sample.datasets == 0 && job->options->job == WELD_MERGE
                     ? weld_files_get(job->files, first, &(struct weld_error){0})
                     : H5I_INVALID_HID;
    if (file >= 0)
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, look_at, &sample);
    return sample.chunks > WIDE_INDEX * sample.datasets ? WIDE_INDEX : NARROW_INDEX;
}

struct weld_format weld_plan_format(struct weld_job *job)
{
    const struct weld_options *options = job->options;
    return (struct weld_format){.root_order = weld_node_order(job, job->root),
                                .keep_free_space = options->job == WELD_SUM && options->append,
                                .align_bytes = options->align_bytes,
                                .expected_bytes = job->team->counters.bytes_total,
                                .index_width = job->in_place ? 0 : choose_index_width(job)};
}

unsigned weld_node_order(const struct weld_job *job, const struct weld_node *node)
{
    /* Without it in every group, netCDF cannot open the file for writing. */
    unsigned order = job->netcdf ? WELD_ALL_ORDERS : 0;
    WELD_EACH_ORIGIN(origin, node)
        order |= origin->order;
    return order;
}
