/* What the names of inputs say: their order, their likeness, and their place under --nest. */
#ifndef WELD_NAMES_H
#define WELD_NAMES_H

#include "client/job.h"

/* As strcmp, with runs of digits compared as numbers. */
int weld_natural_compare(const char *a, const char *b);

/* NAME with each run of digits as one '#'. The caller frees it. */
char *weld_name_pattern(const char *name);

/* For jobs where order alone places the data: a conflict if the names come as a shell sorts them
 * (f1 f10 f2) and --sort is not given. */
void weld_names_check_order(struct weld_job *job);

/* Sets the `nest` of each of job->inputs. */
void weld_names_nest(struct weld_job *job);

/* The way from the folder of the output to FILE, for the caller to free; absolute if the output
 * is a daemon's. */
char *weld_path_from_output(const struct weld_options *options, const char *file);

#endif
