/* Snapshots of Gadget and SWIFT: pieces of particle tables, with a header that counts them. */
#ifndef WELD_GADGET_H
#define WELD_GADGET_H

#include "client/plan/output.h"

bool weld_gadget_detect(const struct weld_job *job);
/* K for a node under /PartTypeK; else -1. */
int weld_gadget_particle_type(const struct weld_node *node);
/* Whether NODE is absent only from pieces that have no such particles. */
bool weld_gadget_is_complete(const struct weld_job *job, const struct weld_node *node);

/* Before the datasets are joined: checks the set, and plans SWIFT's index of cells. Collective. */
bool weld_gadget_plan(struct weld_job *job, struct weld_error *err);
/* After. */
void weld_gadget_update_header(struct weld_job *job);

#endif
