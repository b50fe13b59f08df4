/* Filters that are not built into HDF5. */
#include "proto/codec/plugins.h"
#include "proto/codec/scratch.h"
#include <dlfcn.h>
#include <string.h>
#include <zstd.h>

enum { BITSHUFFLE = 32008, BITSHUFFLE_DERIVED_VALUES = 3 };

static bool left_alone;
static GHashTable *installed;  /* id -> H5Z_class2_t */
static GHashTable *registered; /* id -> the name that it has now */

/* For HDF5's own reads and writes, where no zstd plugin is installed. */
static size_t run_zstd(unsigned flags, size_t count, const unsigned *values, size_t size,
                       size_t *capacity, void **buffer)
{
    bool decode = flags & H5Z_FLAG_REVERSE;
    uint64_t room = decode ? ZSTD_getFrameContentSize(*buffer, size) : ZSTD_compressBound(size);
    void *out = room <= WELD_MAX_CHUNK_BYTES ? H5allocate_memory(room, false) : NULL;
    if (!out)
        return 0;
    size = decode ? ZSTD_decompress(out, room, *buffer, size)
                  : ZSTD_compress(out, room, *buffer, size, count ? (int)values[0] : 0);
    H5free_memory(*buffer);
    *buffer = out;
    *capacity = room;
    return ZSTD_isError(size) ? 0 : size;
}

static size_t run_absent(unsigned flags G_GNUC_UNUSED, size_t count G_GNUC_UNUSED,
                         const unsigned *values G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                         size_t *capacity G_GNUC_UNUSED, void **buffer G_GNUC_UNUSED)
{
    return 0;
}

static void load_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    H5PL_type_t (*kind)(void) = library ? dlsym(library, "H5PLget_plugin_type") : NULL;
    H5Z_class2_t *(*info)(void) = library ? dlsym(library, "H5PLget_plugin_info") : NULL;
    H5Z_class2_t *class = kind && info && kind() == H5PL_TYPE_FILTER ? info() : NULL;
    if (class && class->version == H5Z_CLASS_T_VERS &&
        !g_hash_table_contains(installed, GINT_TO_POINTER(class->id)))
        g_hash_table_insert(installed, GINT_TO_POINTER(class->id), class);
}

/* HDF5 does not hand out a plugin's functions, so they are sought in its folders. */
static const H5Z_class2_t *find_plugin(H5Z_filter_t id)
{
    static const H5Z_class2_t zstd = {H5Z_CLASS_T_VERS, WELD_FILTER_ZSTD, 1, 1, "zstd", NULL, NULL, run_zstd};
    unsigned folders = 0, enabled = 0;
    if (!installed && H5PLsize(&folders) >= 0 && H5PLget_loading_state(&enabled) >= 0)
        installed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; enabled & H5PL_FILTER_PLUGIN && i < folders; i++) {
        char folder[PATH_MAX] = "";
        H5PLget(i, folder, sizeof folder);
        g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            if (g_str_has_prefix(name, "lib") && strstr(name, ".so"))
                load_plugin(path);
        }
    }
    const H5Z_class2_t *class = g_hash_table_lookup(installed, GINT_TO_POINTER(id));
    return class || id != WELD_FILTER_ZSTD ? class : &zstd;
}

void weld_plugins_leave_alone(void)
{
    left_alone = true;
}

bool weld_plugins_register(const struct weld_pipeline *pipeline, struct weld_error *err)
{
    if (!registered)
        registered = g_hash_table_new(NULL, NULL);
    for (int i = 0; !left_alone && i < pipeline->count; i++) {
        const struct weld_filter *filter = &pipeline->filters[i];
        if (filter->id < H5Z_FILTER_RESERVED ||
            g_hash_table_lookup(registered, GINT_TO_POINTER(filter->id)) == filter->name)
            continue;
        const H5Z_class2_t *plugin = find_plugin(filter->id);
        H5Z_class2_t class = {H5Z_CLASS_T_VERS, filter->id, 1, 1, *filter->name ? filter->name : NULL,
                              .filter = plugin ? plugin->filter : run_absent};
        if (H5Zregister(&class) < 0)
            return weld_fail_hdf5(err, "register filter %d", filter->id);
        g_hash_table_insert(registered, GINT_TO_POINTER(filter->id), (char *)filter->name);
    }
    return true;
}

const struct weld_filter *weld_plugins_missing(const struct weld_pipeline *pipeline)
{
    for (const struct weld_filter *filter = pipeline->filters; filter < pipeline->filters + pipeline->count; filter++)
        if (left_alone || filter->id < H5Z_FILTER_RESERVED ? H5Zfilter_avail(filter->id) <= 0 : !find_plugin(filter->id))
            return filter;
    return NULL;
}

bool weld_plugins_adapt(struct weld_dataset *dataset, struct weld_error *err)
{
    struct weld_filter filters[WELD_MAX_FILTERS];
    for (int i = 0; i < dataset->pipeline->count; i++) {
        filters[i] = dataset->pipeline->filters[i];
        if (filters[i].id == BITSHUFFLE && filters[i].value_count >= BITSHUFFLE_DERIVED_VALUES) {
            filters[i].values += BITSHUFFLE_DERIVED_VALUES;
            filters[i].value_count -= BITSHUFFLE_DERIVED_VALUES;
        }
        const H5Z_class2_t *plugin = filters[i].id >= H5Z_FILTER_RESERVED ? find_plugin(filters[i].id) : NULL;
        if (plugin && !left_alone && H5Zregister(plugin) >= 0 && registered)
            g_hash_table_remove(registered, GINT_TO_POINTER(filters[i].id));
    }
    dataset->pipeline = weld_pipeline_make(filters, dataset->pipeline->count);
    weld_hid trial = weld_scratch_chunk(dataset, err);
    if (trial < 0)
        return false;
    weld_hid list = H5Dget_create_plist(trial);
    return (dataset->pipeline = weld_pipeline_of(list, err)) != NULL;
}
