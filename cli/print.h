/* Lines for people. Names from files and users stay on their line, and cannot drive the terminal.
 */
#ifndef WELD_CLI_PRINT_H
#define WELD_CLI_PRINT_H

#include "proto/base/error.h"
#include <stdint.h>
#include <stdio.h>

void weld_print_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Returns its exit status. */
int weld_print_failure(const struct weld_error *err);

struct weld_size_text {
    char text[16];
};

/* "1.5 GiB" */
struct weld_size_text weld_size_text(double bytes);

#endif
