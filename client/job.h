/* One job, as each of its readers sees it.
 *
 * Every reader runs the same steps on the same scanned facts, and so builds the same plan: plans
 * are never sent. Planning code must therefore be deterministic (no order taken from pointers), and
 * every reader must reach each collective call. */
#ifndef WELD_JOB_H
#define WELD_JOB_H

#include "client/input/files.h"
#include "client/options.h"
#include "client/outcome.h"
#include "proto/transport/team.h"
#include "proto/wire/sink.h"

struct weld_node;
struct weld_provenance;

struct weld_job {
    const struct weld_options *options;
    struct weld_team *team;
    struct weld_sink *sink;
    struct weld_arena arena; /* lives as long as the job */
    struct weld_files *files;

    /* Of struct weld_input *, in the job's order. With --append the old output comes first, and
     * planners treat it as an input; whether it is then extended or rebuilt is decided later. */
    GPtrArray *inputs;
    struct weld_input *old_output; /* or NULL */
    struct weld_opened opened;
    struct weld_provenance *provenance;
    bool output_is_listed; /* it was among the inputs, and has been taken out */

    struct weld_node *root;
    GHashTable *objects; /* see weld_tree_object */
    GPtrArray *removed;  /* nodes that were taken out of the tree */
    bool netcdf;         /* some input is netCDF-4 */
    bool in_place;       /* the old output is extended */
    GPtrArray *conflicts;
    struct weld_outcome outcome;
};

static inline struct weld_input *weld_job_input(const struct weld_job *job, size_t index)
{
    return job->inputs->pdata[index];
}

/* Whether it has been refused. */
static inline bool weld_job_has_conflicts(const struct weld_job *job)
{
    return job->conflicts->len > 0;
}

/* Runs the whole job in one reader, as weld_launch's `read`, once in a process. BRIEF is an encoded
 * input list. The leader's RESULT is the counters and the outcome. */
bool weld_job_run(const struct weld_options *options, struct weld_bytes brief,
                  struct weld_team *team, struct weld_sink *sink, GString *result,
                  struct weld_error *err);

/* Records why the job must be refused, as one line: file, object, cause, and the option that
 * settles it. Planning goes on, so that a dry run can show them all. Call it on every reader. */
void weld_conflict(struct weld_job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A line for the summary. Equal lines from several readers are shown once. */
void weld_note(struct weld_job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
