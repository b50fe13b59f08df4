/* Runs a job: gives the launch the client's work, and tells the user how it went. */
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/summary.h"
#include "client/input/list.h"
#include "proto/base/io.h"
#include "server/claim.h"
#include <fcntl.h>

/* A further process pays off from about this much work. */
enum { BYTES_PER_READER = 512 << 10, INPUTS_PER_READER = 16 };

struct run {
    const struct weld_command *command;
    struct weld_progress_line line;
};

static bool check_report_file(const struct weld_command *command, struct weld_error *err)
{
    const char *path = command->report;
    if (!path || g_str_equal(path, "-"))
        return true;
    g_autofree char *folder = g_path_get_dirname(path), *real = g_canonicalize_filename(path, NULL),
                    *output = g_canonicalize_filename(command->job.output, NULL);
    weld_fd fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (g_str_equal(real, output) || (fd >= 0 && weld_superblock_offset(fd) >= 0))
        return weld_fail(err, "%s: --report would overwrite an HDF5 file", path);
    return access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0 ||
           weld_fail_errno(err, "%s: write the report", path);
}

static bool prepare(void *context, GString *brief, int *useful_readers, struct weld_error *err)
{
    const struct weld_command *command = ((struct run *)context)->command;
    struct weld_listing listing = {.options = &command->job, .is_scratch = weld_output_is_scratch};
    if (!check_report_file(command, err) ||
        !weld_list_inputs(&listing, command->arguments, command->from, brief, err))
        return false;
    /* Compressed inputs may be far more work than their size shows. */
    uint64_t weight = command->job.job == WELD_MERGE && !command->job.compress ? 1 : 4;
    *useful_readers =
        (int)MIN((uint64_t)*useful_readers, 1 + weight * listing.total_bytes / BYTES_PER_READER +
                                                listing.count / INPUTS_PER_READER);
    return true;
}

static bool read_job(void *context, struct weld_bytes brief, struct weld_team *team,
                     struct weld_sink *sink, GString *result, struct weld_error *err)
{
    return weld_job_run(&((struct run *)context)->command->job, brief, team, sink, result, err);
}

static void show_progress(void *context, const struct weld_progress *progress)
{
    struct run *run = context;
    if (!run->command->quiet)
        weld_progress_show(&run->line, progress);
}

/* The output is committed by now, so a failure here is told but does not fail the job. */
static void write_report(const char *path, const struct weld_figures *figures)
{
    g_autofree char *json = weld_report_json(figures);
    FILE *file = g_str_equal(path, "-") ? stdout : fopen(path, "w");
    struct weld_error err;
    if (!file || fprintf(file, "%s\n", json) < 0 ||
        (file == stdout ? fflush(file) : fclose(file)) != 0) {
        weld_error_set(&err, WELD_CAUSE_ERRNO,
                       "%s: the job is done, but its report could not be written", path);
        weld_print_failure(&err);
    }
}

static int finish(void *context, const struct weld_progress *progress, struct weld_bytes result,
                  const struct weld_error *err)
{
    struct run *run = context;
    const struct weld_command *command = run->command;
    weld_progress_clear(&run->line);
    if (err)
        return weld_print_failure(err);
    struct weld_figures figures = {.seconds = progress->seconds,
                                   .readers = progress->readers,
                                   .writers = progress->writers,
                                   .streamed = progress->streamed};
    struct weld_cursor in = weld_cursor_on(result);
    weld_outcome_init(&figures.outcome);
    weld_get_counters(&in, &figures.counters);
    weld_get_outcome(&in, &figures.outcome);
    fputs(figures.outcome.plan->str, stdout);
    fflush(stdout);
    if (command->report)
        write_report(command->report, &figures);
    int status = figures.outcome.refusal ? WELD_FAILED : WELD_OK;
    if (figures.outcome.refusal)
        weld_print_line(stderr, "h5weld: %s", figures.outcome.refusal);
    else if (!command->quiet && (!command->job.dry_run || figures.outcome.unchanged))
        weld_print_summary(command, &figures);
    weld_outcome_fini(&figures.outcome);
    return status;
}

int weld_run_job(const struct weld_command *command)
{
    struct run run = {.command = command};
    return weld_launch_run(
        &(struct weld_launch){command->processes, command->writers, command->buffer_bytes,
                              command->job.append, command->to, command->key_file, command->status,
                              command->job.output, &run, prepare, read_job, show_progress, finish});
}
