/* Whether H5Ocopy is right for a subtree. */
#include "client/execute/shortcut.h"
#include "client/input/header.h"
#include "client/input/read.h"
#include "client/provenance/provenance.h"
#include "proto/base/activity.h"

/* One call shows no progress, and should find its input still cached. */
enum {
    MOST_DATASET_BYTES = 1 << 20,
    MOST_BYTES = 32 << 20,
    MOST_DATASETS = 20000,
    MOST_DEPTH = 32
};

bool weld_shortcut_is_open(const struct weld_job *job, const struct weld_input *input, hid_t file)
{
    H5F_info2_t info;
    /* H5Ocopy would keep the newest formats, which HDF5 1.8 cannot read. */
    return job->sink->copy_tree && !job->in_place && !job->options->chunks.count &&
           !job->options->compress && input->usual_format && H5Fget_info2(file, &info) >= 0 &&
           info.super.version < 3;
}

static herr_t look_at_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    struct weld_shortcut *shortcut = context;
    char start[2] = "";
    if (!weld_link_name_is_sound(name))
        return 1;
    if (info->type == H5L_TYPE_SOFT)
        return *shortcut->input->nest &&
               (H5Lget_val(group, name, start, sizeof start, H5P_DEFAULT) < 0 || start[0] == '/');
    return info->type != H5L_TYPE_HARD || !weld_shortcut_is_safe(shortcut, info->u.address);
}

bool weld_shortcut_is_safe(struct weld_shortcut *shortcut, uint64_t address)
{
    struct weld_header header;
    weld_activity_step();
    if (!weld_header_is_plain(shortcut->input, shortcut->file, address, WELD_OWN_ATTRIBUTES,
                              &header) ||
        header.stored_bytes > MOST_DATASET_BYTES)
        return false;
    shortcut->is_bare = header.is_bare && shortcut->depth == 0;
    shortcut->datasets += header.is_dataset;
    shortcut->chunks += header.chunks;
    shortcut->bytes += header.stored_bytes;
    if (shortcut->bytes > MOST_BYTES || shortcut->datasets > MOST_DATASETS ||
        shortcut->depth > MOST_DEPTH)
        return false;
    weld_hid group = header.is_group ? H5Oopen_by_addr(shortcut->file, address) : H5I_INVALID_HID;
    shortcut->depth++;
    bool safe = header.is_dataset ||
                H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, look_at_link, shortcut) == 0;
    shortcut->depth--;
    return safe;
}
