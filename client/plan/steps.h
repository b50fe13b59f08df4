/* The steps from listed inputs to a finished plan, in the order in which weld_plan runs them.
 * They record refusals with weld_conflict, and fail only if they cannot go on. Those that can fail
 * are collective. */
#ifndef WELD_STEPS_H
#define WELD_STEPS_H

#include "client/plan/output.h"

bool weld_plan(struct weld_job *job, struct weld_error *err);

/* Builds job->root from the inputs, less what --include and --exclude leave out. */
bool weld_scan(struct weld_job *job, struct weld_error *err);
/* The scan's last step: settles what each node is, where its origins differ. */
void weld_plan_kinds(struct weld_job *job);

/* --slice and --fields: sets each origin's `dataset` and cut. The old output is never cut. */
void weld_plan_cuts(struct weld_job *job);
/* --sort PATH. */
bool weld_plan_order(struct weld_job *job, struct weld_error *err);

/* The jobs. Each gives every dataset node an output, or removes it, or records a conflict. */
bool weld_plan_merge(struct weld_job *job, struct weld_error *err);
bool weld_plan_concat(struct weld_job *job, struct weld_error *err);
bool weld_plan_stack(struct weld_job *job, struct weld_error *err);
bool weld_plan_tile(struct weld_job *job, struct weld_error *err);
bool weld_plan_sum(struct weld_job *job, struct weld_error *err);
bool weld_plan_pack(struct weld_job *job, struct weld_error *err);

/* Before the job's planner, and after it: drops the indexes of tables that will change, and brings
 * the attributes that describe them up to date. */
void weld_plan_drop_table_indexes(struct weld_job *job);
void weld_plan_describe_tables(struct weld_job *job);

/* Reads and compares wherever pieces must agree, so that a mismatch is found before any writing.
 * Afterwards pieces that add nothing are gone, and no output combines by AGREE. */
bool weld_plan_check_agreement(struct weld_job *job, struct weld_error *err);

/* Decides the attributes by which datasets and their scales name each other, and netCDF's ids. */
void weld_plan_scales(struct weld_job *job);
/* Sets every node's final attributes: decisions, then rules, then the first input's value, with
 * the others set aside. */
void weld_plan_attributes(struct weld_job *job);

/* --link: makes outputs virtual, and, for merge, nodes external links. */
void weld_plan_links(struct weld_job *job);

/* For one output, and not collective: replaces each piece of a virtual dataset by pieces of its
 * sources, in ARENA. A missing source is an error, unless --missing says otherwise. */
bool weld_output_flatten(struct weld_job *job, struct weld_arena *arena, struct weld_output *output,
                         struct weld_error *err);

/* For one output, and not collective: settles layout, chunks, filters and recode_reason, from
 * --chunks, --compress and the pieces. Fails if it must recode through a filter that is not
 * installed. */
bool weld_output_choose_layout(const struct weld_options *options, struct weld_output *output,
                               struct weld_error *err);

/* --append: sets job->in_place, and `extends` on the outputs, if the old output can be extended. */
void weld_plan_extension(struct weld_job *job);

/* --dry-run: describes the plan and its conflicts in job->outcome.plan. */
void weld_plan_describe(struct weld_job *job);

/* The same on every reader. Its user block is left to the caller. */
struct weld_format weld_plan_format(struct weld_job *job);
/* The weld_order flags of a planned group. */
unsigned weld_node_order(const struct weld_job *job, const struct weld_node *node);

/* About how many bytes the job will add to the disk. */
uint64_t weld_plan_bytes(const struct weld_job *job);

/* A weld_place_fn, whose context is the job: a reference to what the output lacks becomes null, and
 * a region moves with its dataset's values. */
weld_place_fn weld_plan_place_reference;

#endif
