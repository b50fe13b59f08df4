/* What a job tells people, on standard error. */
#ifndef WELD_CLI_SUMMARY_H
#define WELD_CLI_SUMMARY_H

#include "cli/options.h"
#include "client/report.h"
#include "launch/launch.h"

/* A bar on a terminal, and a line now and then in a log. Zero it to start. */
struct weld_progress_line {
    double last_seconds;
    bool drawn;
};

void weld_progress_show(struct weld_progress_line *line, const struct weld_progress *progress);
void weld_progress_clear(struct weld_progress_line *line);

void weld_print_summary(const struct weld_command *command, const struct weld_figures *figures);

#endif
