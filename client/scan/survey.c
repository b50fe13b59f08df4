/* One reader's part of the scan. */
#include "client/scan/survey.h"
#include "client/input/bare.h"
#include "client/input/driver.h"
#include "client/input/read.h"
#include "client/scan/select.h"
#include "proto/base/activity.h"

enum { OBJECTS_TO_TELL_NETCDF = 256 };

struct look {
    struct weld_survey *survey;
    const struct weld_origin *origin;
    enum weld_depth depth;
    GString *path, *place, *blob; /* the object's path in the file, and in the output */
    GHashTable *visited;
    guint blobs_before;
    int level;
    hid_t file;
};

static void put_blob(struct look *look)
{
    struct weld_survey *survey = look->survey;
    g_autoptr(GBytes) key = g_bytes_new_static(look->blob->str, look->blob->len);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(survey->blobs, key));
    weld_put_uint(survey->out, number);
    if (number == 0) {
        weld_put_bytes(survey->out, weld_bytes_of(look->blob));
        g_hash_table_insert(survey->blobs, g_bytes_new(look->blob->str, look->blob->len),
                            GUINT_TO_POINTER(g_hash_table_size(survey->blobs) + 1));
    }
    g_string_truncate(look->blob, 0);
}

/* pack takes only the values of such a dataset, and its creation list is half the cost. */
static bool describe_shape(hid_t object, struct weld_dataset *dataset, struct weld_error *err)
{
    weld_hid type = H5Dget_type(object);
    weld_hid space = H5Dget_space(object);
    hsize_t dims[WELD_MAX_RANK];
    int rank = weld_space_shape(space, dims, NULL);
    weld_dataset_init(dataset, weld_type_of(type, err), rank, dims);
    return dataset->type != NULL;
}

static void put_start(struct look *look, const H5O_info_t *info, enum weld_node_kind kind,
                      unsigned order, const char *comment, const struct weld_attributes *attributes)
{
    weld_put_uints(look->survey->out, (hsize_t[]){kind, info->addr, info->rc > 1, order}, 4);
    weld_put_text(look->survey->out, comment);
    for (size_t i = 0; i < attributes->count; i++)
        weld_put_attribute(look->blob, &attributes->items[i]);
    put_blob(look);
}

static void put_dataset(struct look *look, const struct weld_dataset *dataset, uint64_t committed,
                        uint64_t stored_bytes, uint64_t offset)
{
    weld_put_dataset(look->blob, dataset);
    put_blob(look);
    weld_put_uints(look->survey->out, (hsize_t[]){committed, stored_bytes, offset}, 3);
}

static bool put_bare(struct look *look, uint64_t address)
{
    struct weld_dataset dataset;
    uint64_t stored_bytes, offset;
    /* Verifying trusts only HDF5. */
    if (look->survey->job->options->verify_only ||
        !weld_bare_describe(look->origin->file, look->file, address, &dataset, &stored_bytes,
                            &offset))
        return false;
    put_start(look, &(H5O_info_t){.addr = address}, WELD_NODE_DATASET, dataset.order, NULL,
              &(struct weld_attributes){0});
    put_dataset(look, &dataset, 0, stored_bytes, offset);
    return true;
}

static bool put_object(struct look *look, hid_t object, struct weld_error *err);

static bool put_link(struct look *look, hid_t group, const struct weld_link *link,
                     struct weld_error *err)
{
    struct weld_job *job = look->survey->job;
    GString *out = look->survey->out;
    enum weld_choice choice = weld_select_path(job, look->origin->input, look->place->str);
    if (choice == WELD_EXCLUDED)
        return true;
    weld_put_text(out, link->name);
    weld_put_uint(out, link->utf8_name);
    weld_put_uint(out, link->class);
    if (link->class != H5L_TYPE_HARD) {
        weld_put_bytes(out, (struct weld_bytes){link->value.data, link->value.size + 2});
        return true;
    }
    /* A dataset that --include does not name stays closed, unless it turns out to be a coordinate.
     */
    H5O_info_t info;
    bool opens = (look->depth == WELD_DEEP || job->options->include->len) &&
                 !g_hash_table_contains(look->visited, GSIZE_TO_POINTER(link->address)) &&
                 (choice == WELD_INCLUDED ||
                  H5Oget_info_by_name2(group, link->name, &info, H5O_INFO_BASIC, H5P_DEFAULT) < 0 ||
                  info.type != H5O_TYPE_DATASET);
    weld_put_uint(out, link->address);
    weld_put_uint(out, opens);
    if (!opens)
        return true;
    if (put_bare(look, link->address))
        return true;
    weld_hid object = H5Oopen_by_addr(group, link->address);
    return object >= 0 ? put_object(look, object, err) : weld_fail_hdf5(err, "open");
}

static bool put_links(struct look *look, hid_t group, unsigned order, struct weld_arena *arena,
                      struct weld_error *err)
{
    g_autoptr(GArray) links = weld_read_links(group, order, arena, err);
    size_t path_length = look->path->len, place_length = look->place->len;
    if (++look->level > WELD_MAX_GROUP_DEPTH)
        return weld_fail(err, "groups are nested beyond the limit of %d", WELD_MAX_GROUP_DEPTH);
    for (guint i = 0; links && i < links->len; i++) {
        const struct weld_link *link = &g_array_index(links, struct weld_link, i);
        g_string_append(g_string_append_c(look->path, '/'), link->name);
        g_string_append(g_string_append_c(look->place, '/'), link->name);
        if (!put_link(look, group, link, err))
            return false;
        g_string_truncate(look->path, path_length);
        g_string_truncate(look->place, place_length);
    }
    look->level--;
    weld_put_text(look->survey->out, "");
    return links != NULL;
}

static bool put_object(struct look *look, hid_t object, struct weld_error *err)
{
    struct weld_job *job = look->survey->job;
    g_auto(weld_arena) arena = {0};
    H5O_info_t info;
    weld_activity_step();
    if (H5Oget_info2(object, &info, H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS) < 0)
        return weld_fail_hdf5(err, "open");
    enum weld_node_kind kind = info.type == H5O_TYPE_GROUP     ? WELD_NODE_GROUP
                               : info.type == H5O_TYPE_DATASET ? WELD_NODE_DATASET
                                                               : WELD_NODE_TYPE;
    if (info.rc > 1)
        g_hash_table_add(look->visited, GSIZE_TO_POINTER(info.addr));

    struct weld_dataset dataset;
    uint64_t committed = 0, stored_bytes = 0,
             offset = kind == WELD_NODE_DATASET ? H5Dget_offset(object) : HADDR_UNDEF;
    if (kind == WELD_NODE_DATASET && !weld_read_stored_bytes(object, &stored_bytes, err))
        return false;
    offset = offset == HADDR_UNDEF || stored_bytes == 0 ? 0 : offset;
    bool packs = job->options->job == WELD_PACK;
    if (kind == WELD_NODE_TYPE)
        weld_dataset_init(&dataset, weld_type_of(object, err), 0, NULL);
    if (kind == WELD_NODE_TYPE
            ? !dataset.type
            : kind == WELD_NODE_DATASET &&
                  !(packs && offset
                        ? describe_shape(object, &dataset, err)
                        : weld_dataset_describe(object, &dataset, &committed, &arena, err)))
        return false;
    unsigned order = kind == WELD_NODE_DATASET ? dataset.order
                     : packs                   ? 0
                                               : weld_read_order(object, kind == WELD_NODE_GROUP);
    struct weld_attributes attributes = {0};
    if (info.num_attrs > 0 && !weld_read_attributes(job->files, look->origin->file, object, order,
                                                    &attributes, &arena, err))
        return false;

    put_start(look, &info, kind, order, packs ? NULL : weld_read_comment(object, &arena),
              &attributes);
    if (kind == WELD_NODE_GROUP)
        return put_links(look, object, order, &arena, err);
    if ((offset && weld_type_is_plain(dataset.type) &&
         stored_bytes < weld_dataset_bytes(&dataset)) ||
        (!dataset.external && stored_bytes > look->origin->file->size_bytes))
        return weld_fail(err, "it is damaged: its storage does not fit its shape, or its file");
    put_dataset(look, &dataset, committed, stored_bytes,
                weld_type_is_plain(dataset.type) ? offset : 0);
    return true;
}

static herr_t seek_dimension(hid_t root, const char *name, const H5L_info_t *info, void *left)
{
    if (info->type == H5L_TYPE_HARD &&
        (H5Aexists_by_name(root, name, "_Netcdf4Dimid", H5P_DEFAULT) > 0 ||
         H5Aexists_by_name(root, name, "_NCProperties", H5P_DEFAULT) > 0))
        return 1;
    return --*(int *)left > 0 ? 0 : 2;
}

/* Files from before netCDF 4.4.1 have no mark on their root. */
static bool is_netcdf(hid_t root)
{
    int left = OBJECTS_TO_TELL_NETCDF;
    return H5Aexists(root, "_NCProperties") > 0 || H5Aexists(root, "_nc3_strict") > 0 ||
           (weld_read_order(root, true) & WELD_LINKS_TRACKED &&
            H5Lvisit(root, H5_INDEX_NAME, H5_ITER_NATIVE, seek_dimension, &left) == 1);
}

static bool put_file(GString *out, struct weld_input *input, hid_t file, hid_t root,
                     struct weld_error *err)
{
    weld_hid creation = H5Fget_create_plist(file);
    size_t address_bytes = 0, length_bytes = 0;
    unsigned shared_kinds = 0;
    hsize_t size = 0;
    H5Pget_sizes(creation, &address_bytes, &length_bytes);
    H5Pget_shared_mesg_nindexes(creation, &shared_kinds);
    H5Pget_userblock(creation, &size);
    if (size > WELD_MAX_USER_BLOCK_BYTES)
        return weld_fail(err, "its user block is over the limit of 1 GiB");
    input->usual_format = address_bytes == 8 && length_bytes == 8 && shared_kinds == 0;
    input->user_block_bytes = size;
    weld_put_uints(out, (hsize_t[]){is_netcdf(root), input->usual_format, size}, 3);
    g_autofree char *block = g_malloc(size + 1);
    if (!weld_raw_read(weld_raw_of(file), 0, size, block, err))
        return false;
    while (size > 0 && block[size - 1] == 0)
        size--;
    weld_put_bytes(out, (struct weld_bytes){block, size});
    return true;
}

static bool put_origin(struct look *look, struct weld_error *err)
{
    const struct weld_origin *origin = look->origin;
    hid_t file = look->file = weld_files_get(look->survey->job->files, origin->file, err);
    if (file < 0)
        return false;
    weld_hid object = H5Oopen(file, origin->path, H5P_DEFAULT);
    bool ok = (object >= 0 || weld_fail_hdf5(err, "open")) &&
              (!weld_origin_is_file(origin) ||
               put_file(look->survey->out, origin->input, file, object, err)) &&
              (look->depth == WELD_PEEK || put_object(look, object, err));
    return ok ||
           weld_fail_in(err, "%s: %s", origin->file->path, look->path->len ? look->path->str : "/");
}

static gboolean is_newer(void *blob [[maybe_unused]], void *number, void *last)
{
    return GPOINTER_TO_UINT(number) > GPOINTER_TO_UINT(last);
}

void weld_survey(struct weld_survey *survey, const struct weld_node *node,
                 const struct weld_origin *origin, enum weld_depth depth)
{
    g_autoptr(GString) path = g_string_new(g_str_equal(origin->path, "/") ? "" : origin->path);
    g_autoptr(GString) place = g_string_new(node->parent ? node->path : "");
    g_autoptr(GString) blob = g_string_new(NULL);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    struct look look = {
        survey, origin, depth, path, place, blob, visited, g_hash_table_size(survey->blobs), 0, 0};
    struct weld_error err;
    size_t start = survey->out->len;
    weld_put_text(survey->out, NULL);
    if (put_origin(&look, &err))
        return;
    g_hash_table_foreach_remove(survey->blobs, is_newer, GUINT_TO_POINTER(look.blobs_before));
    weld_put_text(g_string_truncate(survey->out, start), err.message);
}
