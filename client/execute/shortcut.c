/* Whether H5Ocopy is right for a subtree. */
#include "client/execute/shortcut.h"
#include "client/provenance/provenance.h"
#include "proto/base/activity.h"

enum { MOST_CHUNKS = 16, MOST_CONTIGUOUS_BYTES = 1 << 20, MOST_DEPTH = 32, MOST_COMPACT_ATTRIBUTES = 6, MOST_DATASETS = 20000 };

bool weld_shortcut_is_open(const struct weld_job *job, const struct weld_input *input, hid_t file)
{
    H5F_info2_t info;
    /* H5Ocopy would keep the newest formats, which HDF5 1.8 cannot read. */
    return job->sink->copy_tree && !job->in_place && !job->options->chunks.count && !job->options->compress && input->usual_format &&
           H5Fget_info2(file, &info) >= 0 && info.super.version < 3;
}

/* NULL if it is committed. */
static const struct weld_type *own_type(hid_t type)
{
    struct weld_error ignored;
    return H5Tcommitted(type) == 0 ? weld_type_of(type, &ignored) : NULL;
}

static herr_t look_at_attribute(hid_t object, const char *name, const H5A_info_t *info G_GNUC_UNUSED, void *dense)
{
    weld_hid attribute = H5Aopen(object, name, H5P_DEFAULT);
    weld_hid stored = H5Aget_type(attribute);
    const struct weld_type *type = own_type(stored);
    /* HDF5 1.10 crashes on variable-length values in dense storage. */
    return !type || type->has_reference || (!weld_type_is_plain(type) && *(bool *)dense) || g_str_has_prefix(name, WELD_OWN_ATTRIBUTES);
}

static bool dataset_is_safe(struct weld_shortcut *shortcut, hid_t dataset)
{
    weld_hid stored = H5Dget_type(dataset);
    H5T_class_t class = H5Tget_class(stored);
    const struct weld_type *type = class == H5T_INTEGER || class == H5T_FLOAT ? NULL : own_type(stored);
    if (type ? !weld_type_is_plain(type) : (class != H5T_INTEGER && class != H5T_FLOAT) || H5Tcommitted(stored) != 0)
        return false;
    shortcut->datasets++;
    if (H5Dget_offset(dataset) != HADDR_UNDEF && H5Dget_storage_size(dataset) > 0)
        return H5Dget_storage_size(dataset) <= MOST_CONTIGUOUS_BYTES;
    H5D_chunk_index_t index;
    hsize_t count = 0;
    if (H5Dget_chunk_index_type(dataset, &index) >= 0) {
        weld_hid space = H5Dget_space(dataset);
        bool ok = index == H5D_CHUNK_IDX_BTREE && H5Dget_num_chunks(dataset, space, &count) >= 0 && count <= MOST_CHUNKS;
        shortcut->chunks += count;
        return ok;
    }
    weld_hid list = H5Dget_create_plist(dataset);
    return H5Pget_layout(list) != H5D_VIRTUAL && H5Pget_external_count(list) == 0;
}

static herr_t look_at_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    struct weld_shortcut *shortcut = context;
    char start[2] = "";
    if (info->type == H5L_TYPE_SOFT)
        return *shortcut->input->nest && (H5Lget_val(group, name, start, sizeof start, H5P_DEFAULT) < 0 || start[0] == '/');
    return info->type != H5L_TYPE_HARD || !weld_shortcut_is_safe(shortcut, group, info->u.address);
}

bool weld_shortcut_is_safe(struct weld_shortcut *shortcut, hid_t file, uint64_t address)
{
    weld_hid object = H5Oopen_by_addr(file, address);
    H5O_info_t info;
    weld_activity_step();
    if (object < 0 || H5Oget_info2(object, &info, H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS) < 0 || info.rc != 1 || shortcut->depth > MOST_DEPTH || shortcut->datasets > MOST_DATASETS)
        return false;
    if (info.num_attrs > 0) {
        H5O_info_t sizes;
        bool dense = H5Oget_info2(object, &sizes, H5O_INFO_HDR) < 0 || (sizes.hdr.version > 1 && (info.num_attrs > MOST_COMPACT_ATTRIBUTES || !(sizes.hdr.mesg.present & H5O_SHMESG_ATTR_FLAG)));
        if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, look_at_attribute, &dense) != 0)
            return false;
    }
    if (info.type != H5O_TYPE_GROUP)
        return info.type == H5O_TYPE_DATASET && dataset_is_safe(shortcut, object);
    shortcut->depth++;
    bool safe = H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, look_at_link, shortcut) == 0;
    shortcut->depth--;
    return safe;
}
