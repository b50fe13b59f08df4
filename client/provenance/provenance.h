/* The record, inside an output, of the jobs that made it. */
#ifndef WELD_PROVENANCE_H
#define WELD_PROVENANCE_H

#include "client/job.h"

/* Root attributes of this prefix are h5weld's own, and are never copied from an input. */
#define WELD_OWN_ATTRIBUTES "h5weld_"

/* Collective; runs before the scan. job->inputs holds the listed inputs only, and job->old_output
 * is set if the output exists, with or without --append. Sets job->provenance. Takes out of
 * job->inputs what the output already holds (with --append) and the output itself, and refuses
 * repeats. */
bool weld_provenance_admit(struct weld_job *job, struct weld_error *err);

/* Collective; runs while the writers are still syncing. Identifies the inputs not yet identified,
 * and fails if one has changed since it was listed. */
bool weld_provenance_identify(struct weld_job *job, struct weld_error *err);

/* Keeps a value that the output does not show. Call it on every reader; it is borrowed for the job.
 */
void weld_provenance_set_aside(struct weld_job *job, const struct weld_input *input,
                               const char *path, const struct weld_attribute *attribute);
void weld_provenance_keep_user_block(struct weld_job *job, const struct weld_input *input);

/* Leader only, after WELD_JOIN: stores the earlier jobs' record and this one's. */
bool weld_provenance_store(struct weld_job *job, struct weld_error *err);

/* Whether h5weld made all of the old output, and from how many inputs. */
bool weld_provenance_tells_all(const struct weld_job *job);
size_t weld_provenance_input_count(const struct weld_job *job);

#endif
