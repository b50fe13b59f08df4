/* What each command does. Those that return an int give the exit status. */
#ifndef WELD_CLI_COMMANDS_H
#define WELD_CLI_COMMANDS_H

#include "cli/options.h"

int weld_run_job(const struct weld_command *command);
bool weld_show_info(const struct weld_command *command, struct weld_error *err);
bool weld_show_status(const struct weld_command *command, struct weld_error *err);

void weld_print_overview(void);
void weld_print_help(int kind);
void weld_print_man_page(void);
void weld_print_completion(void);

#endif
