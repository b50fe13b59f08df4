/* What a job tells people. */
#include "cli/summary.h"
#include "cli/print.h"
#include <unistd.h>

enum { BAR_WIDTH = 24, LOG_SECONDS = 10, MOST_NOTES = 40, MOST_RECODED = 20 };

#define CLEAR_LINE "\r\033[K"

static const char bar[] = "########################";

void weld_progress_show(struct weld_progress_line *line, const struct weld_progress *progress)
{
    bool terminal = isatty(STDERR_FILENO);
    if (!terminal && progress->seconds < line->last_seconds + LOG_SECONDS)
        return;
    line->last_seconds = progress->seconds;
    line->drawn = terminal;
    double total = (double)progress->counters.bytes_total,
           done = MIN((double)progress->counters.bytes_done, total);
    double share = total > 0 ? done / total : 0;
    int left = share > 0 ? (int)MIN(progress->seconds * (1 - share) / share, 1e8) : 0;
    if (terminal)
        fprintf(stderr, CLEAR_LINE "[%-*.*s] ", BAR_WIDTH, (int)(share * BAR_WIDTH), bar);
    fprintf(stderr, "%3.0f%% %s, %s/s, %d:%02d left%s", 100 * share, progress->state,
            weld_size_text(done / MAX(progress->seconds, 1e-3)).text, left / 60, left % 60,
            terminal ? "" : "\n");
}

void weld_progress_clear(struct weld_progress_line *line)
{
    if (line->drawn)
        fputs(CLEAR_LINE, stderr);
    line->drawn = false;
}

static void print_histogram(const char *title, const uint64_t classes[WELD_SIZE_CLASSES],
                            uint64_t bytes)
{
    uint64_t calls = 0, most = 1;
    for (int i = 0; i < WELD_SIZE_CLASSES; i++) {
        calls += classes[i];
        most = MAX(most, classes[i]);
    }
    fprintf(stderr, "%s sizes: %" PRIu64 " calls, of %s on average\n", title, calls,
            weld_size_text((double)bytes / (double)MAX(calls, 1)).text);
    for (int i = 0; i < WELD_SIZE_CLASSES; i++)
        if (classes[i])
            fprintf(stderr, "  up to %9s %10" PRIu64 " %.*s\n",
                    weld_size_text((double)(UINT64_C(1) << i)).text, classes[i],
                    (int)(1 + classes[i] * (BAR_WIDTH - 1) / most), bar);
}

static void print_details(const struct weld_figures *figures)
{
    const GArray *recoded = figures->outcome.recoded;
    print_histogram("read", figures->counters.read_sizes, figures->counters.bytes_read);
    print_histogram("write", figures->counters.write_sizes, figures->counters.bytes_written);
    for (guint i = 0; i < MIN(recoded->len, MOST_RECODED); i++)
        weld_print_line(stderr, "recoded %s: %s",
                        g_array_index(recoded, struct weld_recoded, i).path,
                        g_array_index(recoded, struct weld_recoded, i).reason);
    if (recoded->len > MOST_RECODED)
        fprintf(stderr, "recoded %u more datasets; --report lists them\n",
                recoded->len - MOST_RECODED);
    struct weld_limit limit = weld_report_limit(figures);
    fprintf(stderr, "limited by %s (%.0f%% of the work): %s\n", limit.name, 100 * limit.share,
            limit.advice);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void weld_print_summary(const struct weld_command *command, const struct weld_figures *figures)
{
    const struct weld_counters *counters = &figures->counters;
    const struct weld_outcome *outcome = &figures->outcome;
    guint shown = command->verbose ? outcome->notes->len : MIN(outcome->notes->len, MOST_NOTES);
    for (guint i = 0; i < shown; i++)
        weld_print_line(stderr, "%s", (char *)outcome->notes->pdata[i]);
    if (shown < outcome->notes->len)
        fprintf(stderr, "and %u more such notes; -v and --report list them\n",
                outcome->notes->len - shown);
    if (outcome->unchanged)
        weld_print_line(stderr, "%s: unchanged, as it already holds every input",
                        command->job.output);
    else if (command->job.verify_only)
        weld_print_line(stderr,
                        "%s: verified: %" PRIu64 " dataset%s the same as in %" PRIu64 " input%s",
                        command->job.output, counters->datasets, plural(counters->datasets),
                        outcome->inputs, plural(outcome->inputs));
    else
        weld_print_line(stderr,
                        "%s: %s from %" PRIu64 " input%s in %.2f s%s; %" PRIu64
                        " dataset%s, %" PRIu64 " chunks copied, %" PRIu64 " recoded",
                        command->job.output, weld_size_text((double)outcome->output_bytes).text,
                        outcome->inputs, plural(outcome->inputs), figures->seconds,
                        command->job.verify ? ", verified" : "", counters->datasets,
                        plural(counters->datasets), counters->chunks_copied,
                        counters->chunks_recoded);
    if (command->verbose)
        print_details(figures);
}
