/* From the command line's files, directories and lists to a job's inputs. */
#include "client/input/list.h"
#include "client/input/list_file.h"
#include "client/input/names.h"
#include "proto/base/io.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum entry_kind { INPUT, THE_OUTPUT, SKIPPED };

static gint naturally(gconstpointer a, gconstpointer b)
{
    return weld_natural_compare(*(char *const *)a, *(char *const *)b);
}

/* One that cannot be read may well be HDF5, and must not be passed over in silence. */
static bool may_be_hdf5(const char *path)
{
    char start[4] = "";
    weld_fd fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 || weld_superblock_offset(fd) >= 0 ||
           (weld_read_at(fd, start, 4, 0) == 4 && memcmp(start, "CDF", 3) == 0 && start[3] < 6);
}

/* The extension, less any final number: ".nc" for "ocean.nc.0003". */
static char *family_of(const char *name)
{
    char *pattern = weld_name_pattern(name), *dot;
    while ((dot = strrchr(pattern, '.')) && g_str_equal(dot, ".#"))
        *dot = '\0';
    return dot ? memmove(pattern, dot, strlen(dot) + 1) : pattern;
}

static bool add_folder(const struct weld_listing *listing, const char *folder, GPtrArray *paths,
                       struct weld_error *err)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries)
        return weld_fail_errno(err, "%s: list folder", folder);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        /* Hidden files are editors', file managers' and h5weld's own. */
        if (listing->is_scratch(name) || g_file_test(path, G_FILE_TEST_IS_DIR) ||
            (name[0] == '.' && !may_be_hdf5(path)))
            continue;
        g_ptr_array_add(found, g_strdup(name));
        g_autofree char *family = family_of(name);
        if (!g_hash_table_contains(families, family) && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            may_be_hdf5(path))
            g_hash_table_add(families, g_steal_pointer(&family));
    }
    g_ptr_array_sort(found, naturally);
    /* A file that is named like the HDF5 files is an input, and is refused later if it is none. */
    for (guint i = 0; i < found->len; i++) {
        g_autofree char *family = family_of(found->pdata[i]);
        if (g_hash_table_contains(families, family))
            g_ptr_array_add(paths, g_build_filename(folder, found->pdata[i], NULL));
    }
    return g_hash_table_size(families) > 0 ||
           weld_fail(err, "%s: the folder has no HDF5 files", folder);
}

static bool put_entry(struct weld_listing *listing, const char *path, const struct stat *output,
                      GHashTable *seen, GString *brief, struct weld_error *err)
{
    struct stat about;
    if (stat(path, &about) != 0) {
        weld_error_set(err, WELD_CAUSE_ERRNO, "%s", path);
        weld_put_uint(brief, SKIPPED);
        weld_put_text(brief, err->message);
        return listing->options->missing == WELD_MISSING_SKIP;
    }
    bool is_output = output && about.st_dev == output->st_dev && about.st_ino == output->st_ino;
    char *key = g_strdup_printf("%ju %ju", (uintmax_t)about.st_dev, (uintmax_t)about.st_ino);
    const char *earlier = g_hash_table_lookup(seen, key);
    g_hash_table_insert(seen, key, (char *)path);
    if (earlier && !is_output && !listing->options->allow_repeats)
        return weld_fail(
            err, "%s: the file is named twice (also as %s); use --allow-repeats to take it twice",
            path, earlier);
    weld_put_uint(brief, is_output ? THE_OUTPUT : INPUT);
    weld_put_text(brief, path);
    if (is_output)
        return true;
    weld_put_uint(brief, about.st_size);
    weld_put_uint(brief, about.st_mtim.tv_sec * UINT64_C(1000000000) + about.st_mtim.tv_nsec);
    listing->count++;
    listing->total_bytes += about.st_size;
    return true;
}

bool weld_list_inputs(struct weld_listing *listing, const GPtrArray *arguments, const char *from,
                      GString *brief, struct weld_error *err)
{
    const struct weld_options *options = listing->options;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free),
                         paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < arguments->len; i++)
        g_ptr_array_add(names, g_strdup(arguments->pdata[i]));
    if (from && !weld_list_file_read(from, names, err))
        return false;
    for (guint i = 0; i < names->len; i++)
        if (!g_file_test(names->pdata[i], G_FILE_TEST_IS_DIR))
            g_ptr_array_add(paths, g_steal_pointer(&names->pdata[i]));
        else if (!add_folder(listing, names->pdata[i], paths, err))
            return false;
    if (paths->len > WELD_MAX_INPUTS)
        return weld_fail(err, "%u inputs are over the limit of %d", paths->len, WELD_MAX_INPUTS);
    if (g_strcmp0(options->sort, "name") == 0)
        g_ptr_array_sort(paths, naturally);

    struct stat output;
    bool has_output = !options->remote && stat(options->output, &output) == 0;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++)
        if (!put_entry(listing, paths->pdata[i], has_output ? &output : NULL, seen, brief, err))
            return false;
    if (listing->count > 0)
        return true;
    if (g_hash_table_size(seen) > 0)
        return weld_fail(err,
                         "%s: the output is the only input; to add other files to it, use --append",
                         options->output);
    return weld_fail(err, "%s: no input files", from ? from : options->output);
}

void weld_list_unpack(struct weld_job *job, struct weld_bytes brief)
{
    for (struct weld_cursor in = weld_cursor_on(brief); weld_cursor_more(&in);) {
        enum entry_kind kind = weld_get_uint(&in);
        const char *text = weld_get_text(&in);
        job->output_is_listed |= kind == THE_OUTPUT;
        if (kind == SKIPPED)
            weld_note(job, "skipped %s", text);
        if (kind != INPUT)
            continue;
        struct weld_input *input = weld_arena_new(&job->arena, struct weld_input, 1);
        *input = (struct weld_input){
            .path = weld_arena_text(&job->arena, text), .nest = "", .index = job->inputs->len};
        input->size_bytes = weld_get_uint(&in);
        input->modified_ns = weld_get_uint(&in);
        g_ptr_array_add(job->inputs, input);
    }
    if (job->options->nest)
        weld_names_nest(job);
}
