/* What the names of inputs say. */
#include "client/input/names.h"
#include <string.h>

#define DIGITS "0123456789"

int weld_natural_compare(const char *a, const char *b)
{
    int tie = strcmp(a, b);
    while (*a && *b) {
        if (!g_ascii_isdigit(*a) || !g_ascii_isdigit(*b)) {
            if (*a != *b)
                break;
            a++, b++;
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        size_t left = strspn(a, DIGITS), right = strspn(b, DIGITS);
        int order = left != right ? (left < right ? -1 : 1) : strncmp(a, b, left);
        if (order != 0)
            return order;
        a += left;
        b += right;
    }
    return *a || *b ? (unsigned char)*a - (unsigned char)*b : tie;
}

char *weld_name_pattern(const char *name)
{
    GString *pattern = g_string_new(NULL);
    for (size_t digits; *name; name += MAX(digits, 1))
        g_string_append_c(pattern, (digits = strspn(name, DIGITS)) ? '#' : *name);
    return g_string_free(pattern, false);
}

/* Most locales sort as if the punctuation were not there. */
static int compare_as_locale(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a && g_ascii_ispunct(*a))
            a++;
        while (*b && g_ascii_ispunct(*b))
            b++;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

void weld_names_check_order(struct weld_job *job)
{
    const char *early = NULL, *late = NULL;
    bool bytewise = true, as_locale = true;
    for (guint i = job->old_output ? 2 : 1; !job->options->sort && i < job->inputs->len; i++) {
        const char *a = weld_job_input(job, i - 1)->path, *b = weld_job_input(job, i)->path;
        g_autofree char *a_pattern = weld_name_pattern(a), *b_pattern = weld_name_pattern(b);
        if (!g_str_equal(a_pattern, b_pattern))
            continue;
        bytewise &= strcmp(a, b) <= 0;
        as_locale &= compare_as_locale(a, b) <= 0;
        if (!early && weld_natural_compare(a, b) > 0)
            early = a, late = b;
    }
    if (early && (bytewise || as_locale))
        weld_conflict(job,
                      "%s comes before %s, as a shell sorts them; use --sort name for the order of "
                      "their numbers, or --sort given",
                      early, late);
}

static void drop_extension(char *path)
{
    char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path, *dot = strrchr(base, '.');
    if (dot && dot > base && dot[1 + strspn(dot + 1, DIGITS)] &&
        strncmp(base, "..", dot - base + 1) != 0)
        *dot = '\0';
}

static size_t common_folder_length(char **paths, guint count)
{
    size_t length = count ? strlen(paths[0]) : 0;
    for (guint i = 0; i < count; i++)
        while (length > 0 &&
               (paths[0][length] != '/' || strncmp(paths[0], paths[i], length + 1) != 0))
            length--;
    return length;
}

void weld_names_nest(struct weld_job *job)
{
    guint count = job->inputs->len;
    g_auto(GStrv) paths = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        paths[i] = g_canonicalize_filename(weld_job_input(job, i)->path, NULL);
    size_t common = common_folder_length(paths, count);
    /* Names that collide try again: with their folders, then with their extensions, then numbered.
     */
    enum { BASE, FOLDERS, EXTENSION, NUMBER, ATTEMPTS };
    g_autoptr(GHashTable) uses = g_hash_table_new(g_str_hash, g_str_equal);
    for (int attempt = BASE; attempt < ATTEMPTS; attempt++) {
        for (guint i = 0; i < count; i++) {
            struct weld_input *input = weld_job_input(job, i);
            if (attempt > BASE && GPOINTER_TO_UINT(g_hash_table_lookup(uses, input->nest)) == 1)
                continue;
            char *nest = attempt == NUMBER
                             ? weld_arena_printf(&job->arena, "%s.%u", input->nest, i)
                             : weld_arena_text(&job->arena, attempt == BASE ? strrchr(paths[i], '/')
                                                                            : paths[i] + common);
            if (attempt < EXTENSION)
                drop_extension(nest);
            input->nest = nest;
        }
        g_hash_table_remove_all(uses);
        for (guint i = 0; i < count; i++) {
            char *nest = (char *)weld_job_input(job, i)->nest;
            g_hash_table_insert(
                uses, nest,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(uses, nest)) + 1));
        }
    }
}

/* The file itself may be a symbolic link, and stays one. */
static char *with_real_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *base = g_path_get_basename(path),
                    *real = realpath(folder, NULL);
    return g_canonicalize_filename(real ? base : path, real);
}

char *weld_path_from_output(const struct weld_options *options, const char *file)
{
    g_autofree char *target = with_real_folder(file), *output = with_real_folder(options->output);
    if (options->remote)
        return g_steal_pointer(&target);
    size_t common = common_folder_length((char *[]){output, target}, 2) + 1;
    GString *way = g_string_new(NULL);
    for (const char *c = output + common; *c; c++)
        g_string_append(way, *c == '/' ? "../" : "");
    return g_string_free(g_string_append(way, target + common), false);
}
