/* The inputs that a reader has open. */
#include "client/input/files.h"
#include "client/input/driver.h"
#include "proto/base/activity.h"
#include <sys/resource.h>
#include <sys/stat.h>

enum { BYTES_PER_OPEN_FILE = 700 << 10, FEWEST_OPEN = 16, MOST_OPEN = 256, OTHER_DESCRIPTORS = 16 };

struct open_file {
    GList link; /* in `recent`; its data is the input */
    hid_t id;
};

struct weld_files *weld_files_open(struct weld_counters *counters, uint64_t memory_bytes)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t by_descriptors = (MAX(limit.rlim_cur, OTHER_DESCRIPTORS + 4) - OTHER_DESCRIPTORS) / 2;
    struct weld_files *files = g_new(struct weld_files, 1);
    *files = (struct weld_files){
        .counters = counters,
        .most_open =
            MIN(by_descriptors, CLAMP(memory_bytes / BYTES_PER_OPEN_FILE, FEWEST_OPEN, MOST_OPEN)),
        .open = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .linked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return files;
}

void weld_files_forget(struct weld_files *files, const struct weld_input *input)
{
    struct open_file *file = g_hash_table_lookup(files->open, input);
    if (!file)
        return;
    H5Fclose(file->id);
    g_queue_unlink(&files->recent, &file->link);
    g_hash_table_remove(files->open, input);
}

void weld_files_close(struct weld_files *files)
{
    while (files->recent.head)
        weld_files_forget(files, files->recent.head->data);
    g_clear_pointer(&files->passing, weld_raw_close);
    weld_activity_on(NULL);
    g_hash_table_unref(files->open);
    g_hash_table_unref(files->linked);
    g_clear_pointer(&files->paths, g_hash_table_unref);
    weld_arena_clear(&files->arena);
    g_free(files);
}

hid_t weld_files_get(struct weld_files *files, const struct weld_input *input,
                     struct weld_error *err)
{
    struct open_file *file = g_hash_table_lookup(files->open, input);
    weld_activity_on(input->path);
    if (file) {
        g_queue_unlink(&files->recent, &file->link);
    } else {
        if (files->recent.length >= files->most_open)
            weld_files_forget(files, files->recent.tail->data);
        hid_t id = weld_input_open(input, files->counters, err);
        if (id < 0) {
            weld_error_set(err, WELD_CAUSE_EARLIER, "%s", input->path);
            return id;
        }
        file = g_new(struct open_file, 1);
        *file = (struct open_file){.link.data = (void *)input, .id = id};
        g_hash_table_insert(files->open, (void *)input, file);
    }
    g_queue_push_head_link(&files->recent, &file->link);
    return file->id;
}

/* A job with more inputs than can be open comes back to each for every dataset. */
const struct weld_raw *weld_files_raw(struct weld_files *files, const struct weld_input *input,
                                      struct weld_error *err)
{
    if (files->recent.length < files->most_open || g_hash_table_contains(files->open, input)) {
        hid_t file = weld_files_get(files, input, err);
        return file < 0 ? NULL : weld_raw_of(file);
    }
    weld_activity_on(input->path);
    if (!files->passing || files->passing_input != input) {
        g_clear_pointer(&files->passing, weld_raw_close);
        files->passing_input = input;
        if (!(files->passing = weld_raw_open(input, files->counters, err)))
            weld_error_set(err, WELD_CAUSE_EARLIER, "%s", input->path);
    }
    return files->passing;
}

static char *beside(const struct weld_input *input, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(input->path);
    if (g_path_is_absolute(name) || g_str_equal(folder, "."))
        return g_strdup(name);
    return g_build_filename(folder, name, NULL);
}

/* HDF5 reads what a raw file lacks as zeros. */
static bool raw_files_are_whole(const struct weld_input *input, hid_t dataset,
                                struct weld_error *err)
{
    weld_hid list = H5Dget_create_plist(dataset);
    weld_hid type = H5Dget_type(dataset);
    weld_hid space = H5Dget_space(dataset);
    uint64_t left = weld_product(H5Sget_simple_extent_npoints(space), H5Tget_size(type));
    for (int i = 0; left > 0 && i < H5Pget_external_count(list); i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        struct stat about;
        H5Pget_external(list, i, sizeof name - 1, name, &offset, &size);
        g_autofree char *path = beside(input, name);
        size = MIN(size, left);
        left -= size;
        if (input->through || stat(path, &about) != 0)
            return weld_fail(err, "its external storage %s is missing, or out of reach", path);
        if ((uint64_t)about.st_size < offset + size)
            return weld_fail(err, "its external storage %s is truncated", path);
    }
    return true;
}

hid_t weld_files_dataset(struct weld_files *files, const struct weld_input *input, const char *path,
                         bool external, struct weld_error *err)
{
    hid_t file = weld_files_get(files, input, err);
    if (file < 0)
        return file;
    weld_hid access = external ? H5Pcreate(H5P_DATASET_ACCESS) : H5P_DEFAULT;
    if (external)
        H5Pset_efile_prefix(access, "${ORIGIN}");
    weld_hid dataset = H5Dopen2(file, path, access);
    if (dataset < 0)
        weld_error_set(err, WELD_CAUSE_HDF5, "%s: %s: open dataset", input->path, path);
    else if (external && !raw_files_are_whole(input, dataset, err))
        weld_error_set(err, WELD_CAUSE_EARLIER, "%s: %s", input->path, path);
    else
        return weld_hid_steal(&dataset);
    return H5I_INVALID_HID;
}

const struct weld_input *weld_files_linked(struct weld_files *files, const struct weld_input *from,
                                           const char *name, const char *nest, const char *root)
{
    if (g_str_equal(name, "."))
        return from;
    g_autofree char *path = beside(from, name);
    struct stat about;
    /* As HDF5 does, so that files that were moved together still find each other. */
    if (g_path_is_absolute(name) && stat(path, &about) != 0) {
        g_autofree char *base = g_path_get_basename(name);
        g_free(path);
        path = beside(from, base);
    }
    if (stat(path, &about) != 0)
        return NULL;
    g_autofree char *key =
        g_strdup_printf("%ju %ju %zu %s%s", (uintmax_t)about.st_dev, (uintmax_t)about.st_ino,
                        strlen(nest), nest, root ? root : "");
    struct weld_input *linked = g_hash_table_lookup(files->linked, key);
    if (!linked) {
        linked = weld_arena_new(&files->arena, struct weld_input, 1);
        *linked = (struct weld_input){.path = weld_arena_text(&files->arena, path),
                                      .nest = weld_arena_text(&files->arena, nest),
                                      .root = root ? weld_arena_text(&files->arena, root) : NULL,
                                      .index = WELD_NOT_LISTED,
                                      .size_bytes = about.st_size};
        g_hash_table_insert(files->linked, g_steal_pointer(&key), linked);
    }
    return linked;
}
