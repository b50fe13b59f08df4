/* From the command line's files, directories and lists to a job's inputs. */
#ifndef WELD_LIST_H
#define WELD_LIST_H

#include "client/job.h"

struct weld_listing {
    const struct weld_options *options;
    bool (*is_scratch)(const char *base_name); /* tells h5weld's own temporary files */
    size_t count;                              /* these two are results */
    uint64_t total_bytes;
};

/* Puts the inputs, in order, into BRIEF. Calls no HDF5. FROM is the --from list or NULL. */
bool weld_list_inputs(struct weld_listing *listing, const GPtrArray *arguments, const char *from,
                      GString *brief, struct weld_error *err);

/* Fills job->inputs from BRIEF, and adds the listing's notes. */
void weld_list_unpack(struct weld_job *job, struct weld_bytes brief);

#endif
