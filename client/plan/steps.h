/* The steps from scanned inputs to a finished plan, in the order in which weld_plan runs them.
 * All are collective. They record refusals with weld_conflict, and fail only if they cannot go on. */
#ifndef WELD_STEPS_H
#define WELD_STEPS_H

#include "client/plan/output.h"

bool weld_plan(struct weld_job *job, struct weld_error *err);

/* Builds job->root from the inputs, less what --include and --exclude leave out. Not for pack. */
bool weld_scan(struct weld_job *job, struct weld_error *err);

/* --slice and --fields: sets each origin's `dataset` and cut. The old output is never cut. */
bool weld_plan_cuts(struct weld_job *job, struct weld_error *err);

/* The jobs. Each gives every dataset node an output, or removes it, or records a conflict. */
bool weld_plan_merge(struct weld_job *job, struct weld_error *err);
bool weld_plan_concat(struct weld_job *job, struct weld_error *err);
bool weld_plan_stack(struct weld_job *job, struct weld_error *err);
bool weld_plan_tile(struct weld_job *job, struct weld_error *err);
bool weld_plan_sum(struct weld_job *job, struct weld_error *err);
/* Pack reads its inputs its own way, and adds nodes under an empty job->root. */
bool weld_plan_pack(struct weld_job *job, struct weld_error *err);

/* Sets every node's final attributes: decisions, then rules, then the first input's value, with
 * the others set aside. */
bool weld_plan_attributes(struct weld_job *job, struct weld_error *err);

/* --link: makes outputs virtual, and, for merge, nodes external links. */
bool weld_plan_links(struct weld_job *job, struct weld_error *err);

/* For one output, and not collective: replaces each piece of a virtual dataset by pieces of its
 * sources, in ARENA. A missing source is an error, unless --missing says otherwise. */
bool weld_output_flatten(struct weld_job *job, struct weld_arena *arena, struct weld_output *output,
                         struct weld_error *err);

/* For one output, and not collective: settles layout, chunks, filters and recode_reason, from
 * --chunks, --compress and the pieces. Fails if it must recode through a filter that is not
 * installed. An output whose first piece is the old output keeps that layout where it can. */
bool weld_output_choose_layout(const struct weld_options *options, struct weld_output *output,
                               struct weld_error *err);

/* Reads and compares wherever pieces must agree, so that a mismatch is found before any writing.
 * Afterwards pieces that add nothing are gone, and no output combines by AGREE. */
bool weld_plan_check_agreement(struct weld_job *job, struct weld_error *err);

/* --append: sets job->in_place, and `extends` on the outputs, if the old output can be extended. */
void weld_plan_extension(struct weld_job *job);

/* --dry-run: describes the plan and its conflicts in job->outcome.plan. */
bool weld_plan_describe(struct weld_job *job, struct weld_error *err);

#endif
