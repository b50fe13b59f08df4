/* Filters that are not built into HDF5. */
#include "proto/codec/plugins.h"
#include "proto/codec/bundled.h"
#include "proto/codec/scratch.h"
#include <dlfcn.h>
#include <string.h>

enum { BITSHUFFLE = 32008, BITSHUFFLE_DERIVED_VALUES = 3 };

static bool left_alone;
static GHashTable *installed;  /* id -> H5Z_class2_t */
static GHashTable *registered; /* id -> the H5Z_class2_t that stands in */

static size_t run_absent(unsigned flags [[maybe_unused]], size_t count [[maybe_unused]],
                         const unsigned *values [[maybe_unused]], size_t size [[maybe_unused]],
                         size_t *capacity [[maybe_unused]], void **buffer [[maybe_unused]])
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
    return class ? class : weld_bundled_filter(id);
}

void weld_plugins_leave_alone(void)
{
    left_alone = true;
}

/* With ADAPTS, the plugin may work out its parameters when a dataset is created. */
static bool register_filter(const struct weld_filter *filter, bool adapts, struct weld_error *err)
{
    if (!registered)
        registered = g_hash_table_new(NULL, NULL);
    if (left_alone || filter->id < H5Z_FILTER_RESERVED)
        return true;
    H5Z_class2_t *class = g_hash_table_lookup(registered, GINT_TO_POINTER(filter->id));
    if (class && !adapts && !class->set_local && !class->can_apply)
        return true;
    const H5Z_class2_t *plugin = find_plugin(filter->id);
    /* The name never changes: HDF5 measures it when it creates a dataset, and writes it much later.
     */
    if (!class) {
        class = g_new(H5Z_class2_t, 1);
        *class = (H5Z_class2_t){H5Z_CLASS_T_VERS,
                                filter->id,
                                1,
                                1,
                                *filter->name ? filter->name : NULL,
                                .filter = plugin ? plugin->filter : run_absent};
        g_hash_table_insert(registered, GINT_TO_POINTER(filter->id), class);
    }
    class->can_apply = adapts && plugin ? plugin->can_apply : NULL;
    class->set_local = adapts && plugin ? plugin->set_local : NULL;
    return H5Zregister(class) >= 0 || weld_fail_hdf5(err, "register filter %d", filter->id);
}

bool weld_plugins_register(const struct weld_pipeline *pipeline, struct weld_error *err)
{
    for (int i = 0; i < pipeline->count; i++)
        if (!register_filter(&pipeline->filters[i], false, err))
            return false;
    return true;
}

const struct weld_filter *weld_plugins_missing(const struct weld_pipeline *pipeline)
{
    for (const struct weld_filter *filter = pipeline->filters;
         filter < pipeline->filters + pipeline->count; filter++)
        if (left_alone || filter->id < H5Z_FILTER_RESERVED ? H5Zfilter_avail(filter->id) <= 0
                                                           : !find_plugin(filter->id))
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
        if (!register_filter(&filters[i], true, err))
            return false;
    }
    dataset->pipeline = weld_pipeline_make(filters, dataset->pipeline->count);
    weld_hid trial = weld_scratch_chunk(dataset, err);
    if (trial < 0)
        return false;
    weld_hid list = H5Dget_create_plist(trial);
    return (dataset->pipeline = weld_pipeline_of(list, err)) != NULL;
}
