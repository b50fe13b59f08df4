/* A --from list, as people really save it. */
#ifndef WELD_LIST_FILE_H
#define WELD_LIST_FILE_H

#include "proto/base/error.h"

/* Adds the names in the file at PATH, or "-" for standard input, to NAMES, which frees them. */
bool weld_list_file_read(const char *path, GPtrArray *names, struct weld_error *err);

#endif
