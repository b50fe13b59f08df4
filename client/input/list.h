/* From the command line's files, directories and lists to the names of a job's inputs. */
#ifndef WELD_LIST_H
#define WELD_LIST_H

#include "client/job.h"

/* Puts the inputs, in order, into BRIEF. Calls no HDF5. FROM is the --from list or NULL. IS_SCRATCH
 * tells h5weld's own temporary files. Sets *COUNT and *TOTAL_BYTES. */
bool weld_list_inputs(const struct weld_options *options, const GPtrArray *arguments,
                      const char *from, bool (*is_scratch)(const char *base_name), GString *brief,
                      size_t *count, uint64_t *total_bytes, struct weld_error *err);

/* Fills job->inputs from BRIEF: path, nest, index and size. Adds the listing's notes. */
bool weld_list_unpack(struct weld_job *job, struct weld_bytes brief, struct weld_error *err);

/* As strcmp, with runs of digits compared as numbers. */
int weld_natural_compare(const char *a, const char *b);

/* For jobs where order alone places the data: a conflict if the names come as a shell sorts them
 * (f1 f10 f2) and --sort is not given. */
void weld_list_check_order(struct weld_job *job);

#endif
