/* Reads a command line by the table of options. */
#include "cli/options.h"

enum { MOST_TYPOS = 3, LONGEST_NAME = 64, LONGEST_COMMAND = 1 << 16 };

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_NAME + 1], length = MIN(strlen(b), LONGEST_NAME);
    for (size_t k = 0; k <= length; k++)
        row[k] = k;
    for (; *a; a++)
        for (size_t k = 1, diagonal = row[0]++; k <= length; k++) {
            size_t replaced = diagonal + (*a != b[k - 1]);
            diagonal = row[k];
            row[k] = MIN(replaced, MIN(row[k], row[k - 1]) + 1);
        }
    return row[length];
}

struct guess {
    const char *typed, *best;
    size_t distance;
};

static void consider(struct guess *guess, const char *name)
{
    size_t distance = g_str_has_prefix(name, guess->typed) || g_str_has_prefix(guess->typed, name)
                          ? 1
                          : edit_distance(guess->typed, name);
    if (distance <= MOST_TYPOS && distance < strlen(guess->typed) &&
        (!guess->best || distance < guess->distance))
        *guess = (struct guess){guess->typed, name, distance};
}

static bool find_command(const char *word, int count, int *kind, struct weld_error *err)
{
    struct guess guess = {.typed = word};
    for (*kind = 0; *kind < count; ++*kind) {
        if (g_str_equal(word, weld_commands[*kind].name))
            return true;
        consider(&guess, weld_commands[*kind].name);
    }
    if (guess.best)
        return weld_fail_usage(err, "there is no command \"%s\"; did you mean %s?", word,
                               guess.best);
    return weld_fail_usage(err, "there is no %s \"%s\"; `h5weld --help` lists them",
                           count == WELD_COMMAND_COUNT ? "command" : "job", word);
}

/* NAME is NULL for a letter. */
static const struct weld_option_row *find_option(int kind, const char *name, char letter,
                                                 struct weld_error *err)
{
    struct guess guess = {.typed = name};
    for (const struct weld_option_row *row = weld_option_rows; row->name; row++) {
        bool applies = row->commands >> kind & 1;
        if (name ? g_str_equal(name, row->name) : letter == row->letter) {
            if (!applies)
                weld_error_set(err, WELD_CAUSE_USAGE, "--%s does not go with %s", row->name,
                               weld_commands[kind].name);
            return applies ? row : NULL;
        }
        if (name && applies)
            consider(&guess, row->name);
    }
    if (guess.best)
        weld_error_set(err, WELD_CAUSE_USAGE, "there is no option --%s; did you mean --%s?", name,
                       guess.best);
    else
        weld_error_set(err, WELD_CAUSE_USAGE, "there is no option -%c%s; see `h5weld %s --help`",
                       name ? '-' : letter, name ? name : "", weld_commands[kind].name);
    return NULL;
}

/* Moves *ARGV on if the value is a word of its own. */
static bool parse_option(struct weld_command *command, char ***argv, struct weld_error *err)
{
    const char *word = **argv, *equals = strchr(word, '=');
    bool is_long = word[1] == '-';
    g_autofree char *name = is_long ? g_strndup(word + 2, strcspn(word + 2, "=")) : NULL;
    const struct weld_option_row *row = find_option(command->kind, name, word[1], err);
    if (!row)
        return false;
    const char *value = is_long ? (equals ? equals + 1 : NULL) : word[2] ? word + 2 : NULL;
    if (!row->argument && value)
        return weld_fail_usage(err, "--%s takes no value", row->name);
    if (row->argument && !value && !(value = *++*argv))
        return weld_fail_usage(err, "--%s needs a value: %s", row->name, row->argument);
    if (row->parse(value, (char *)command + row->offset, err))
        return true;
    g_autofree char *expected = g_strdup(err->message);
    return weld_fail_usage(err, "--%s takes %s, not \"%s\"", row->name, expected, value);
}

static char *quote(char **argv)
{
    GString *line = g_string_new("h5weld");
    for (; *argv && line->len < LONGEST_COMMAND; argv++) {
        bool plain =
            **argv && !(*argv)[strspn(*argv, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./=:,@+")];
        g_autofree char *quoted = plain ? NULL : g_shell_quote(*argv);
        g_string_append(g_string_append_c(line, ' '), plain ? *argv : quoted);
    }
    return g_string_free(g_string_append(line, *argv ? " ..." : ""), false);
}

static bool check_job(struct weld_command *command, struct weld_error *err)
{
    const struct weld_options *job = &command->job;
    const struct {
        bool both;
        const char *a, *b;
    } clashes[] = {
        {job->force && job->append, "force", "append"},
        {job->has_axis && job->dim, "axis", "dim"},
        {job->offset_attr && job->grid.count, "offset-attr", "grid"},
        {job->link && job->append, "link", "append"},
        {job->link && command->to, "link", "to"},
        {job->link && job->compress, "link", "compress"},
        {job->link && job->chunks.count, "link", "chunks"},
        {job->verify_only && job->dry_run, "verify", "dry-run"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(clashes); i++)
        if (clashes[i].both)
            return weld_fail_usage(err, "--%s and --%s do not go together", clashes[i].a,
                                   clashes[i].b);
    if (!job->output)
        return weld_fail_usage(err, "name the output with -o OUT");
    if (command->arguments->len == 0 && !command->from)
        return weld_fail_usage(err, "name at least one input, or a list of them with --from");
    if (job->job == WELD_SUM && job->ghost.count && !job->offset_attr)
        return weld_fail_usage(err, "--ghost needs --offset-attr");
    return true;
}

static bool check(struct weld_command *command, struct weld_error *err)
{
    const struct weld_command_row *row = &weld_commands[command->kind];
    if (command->kind < WELD_VERIFY)
        return check_job(command, err);
    bool complete = command->kind == WELD_SERVE
                        ? command->root && command->listen && command->arguments->len == 0
                        : command->arguments->len == 1;
    return complete || weld_fail_usage(err, "usage: h5weld %s %s", row->name, row->arguments);
}

bool weld_command_parse(struct weld_command *command, char **argv, struct weld_error *err)
{
    *command = (struct weld_command){
        .arguments = g_ptr_array_new(),
        .buffer_bytes = WELD_DEFAULT_BUFFER_BYTES,
        .job = {.command = quote(argv),
                .include = g_ptr_array_new(),
                .exclude = g_ptr_array_new(),
                .fields = g_ptr_array_new(),
                .aligned = g_ptr_array_new(),
                .rules = g_array_new(false, false, sizeof(struct weld_rule)),
                .fills = g_array_new(false, false, sizeof(struct weld_fill)),
                .slices = g_array_new(false, false, sizeof(struct weld_slice))}};
    if (!find_command(*argv ? *argv++ : "", WELD_COMMAND_COUNT, &command->kind, err))
        return false;
    command->job.verify_only = command->kind == WELD_VERIFY;
    if (command->job.verify_only &&
        (command->help = *argv && g_strv_contains((const char *[]){"-h", "--help", NULL}, *argv)))
        return true;
    if (command->job.verify_only &&
        !find_command(*argv ? *argv++ : "", WELD_VERIFY, &command->kind, err))
        return false;
    command->job.job = command->kind;
    for (bool options_end = false; *argv; argv++)
        if (options_end || (*argv)[0] != '-' || !(*argv)[1])
            g_ptr_array_add(command->arguments, *argv);
        else if (!(options_end = g_str_equal(*argv, "--")) && !parse_option(command, &argv, err))
            return false;
    command->job.remote = command->to != NULL;
    return command->help || check(command, err);
}
