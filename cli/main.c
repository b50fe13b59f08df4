/* The h5weld program. */
#include "cli/commands.h"
#include "cli/print.h"
#include "launch/daemon/daemon.h"
#include "launch/launch.h"
#include "proto/wire/message.h"
#include "server/claim.h"

static void print_version(void)
{
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    printf("h5weld %s (HDF5 %u.%u.%u, protocol %d)\n", H5WELD_VERSION, major, minor, release,
           WELD_PROTOCOL_VERSION);
}

static bool print_if_asked(const char *word)
{
    const struct {
        const char *word;
        void (*print)(void);
    } texts[] = {{"--help", weld_print_overview},     {"-h", weld_print_overview},
                 {"help", weld_print_overview},       {"--version", print_version},
                 {"--man-page", weld_print_man_page}, {"--bash-completion", weld_print_completion}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (g_str_equal(word, texts[i].word)) {
            texts[i].print();
            return true;
        }
    return false;
}

static bool recover(const struct weld_command *command, struct weld_error *err)
{
    const char *name = command->arguments->pdata[0];
    g_autofree char *path = weld_claim_resolve(NULL, name, err);
    bool changed;
    if (!path || !weld_output_recover(path, WELD_RECOVER_ON_REQUEST, &changed, err))
        return weld_fail_in(err, "%s", name);
    if (!command->quiet)
        weld_print_line(stderr, "%s: %s", name, changed ? "recovered" : "nothing to recover");
    return true;
}

static bool serve(const struct weld_command *command, struct weld_error *err)
{
    return weld_daemon_run(&(struct weld_daemon_options){command->root, command->listen,
                                                         command->status, command->key_file,
                                                         command->buffer_bytes, command->writers},
                           err);
}

int main(int argc, char **argv)
{
    static bool (*const others[])(const struct weld_command *,
                                  struct weld_error *) = {[WELD_INFO] = weld_show_info,
                                                          [WELD_RECOVER] = recover,
                                                          [WELD_SERVE] = serve,
                                                          [WELD_STATUS] = weld_show_status};
    static struct weld_command command;
    struct weld_error err;
    H5dont_atexit();
    if (argc < 2) {
        weld_error_set(
            &err, WELD_CAUSE_USAGE,
            "usage: h5weld JOB -o OUT [options] INPUT...; `h5weld --help` lists the jobs");
        return weld_print_failure(&err);
    }
    if (print_if_asked(argv[1]))
        return 0;
    if (!weld_command_parse(&command, argv + 1, &err))
        return weld_launch_speaks() ? weld_print_failure(&err) : err.status;
    if (command.help) {
        weld_print_help(command.kind);
        return 0;
    }
    if (command.kind < WELD_VERIFY)
        return weld_run_job(&command);
    return others[command.kind](&command, &err) ? 0 : weld_print_failure(&err);
}
