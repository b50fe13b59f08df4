/* What a finished job has to tell the user, besides its counters. */
#ifndef WELD_OUTCOME_H
#define WELD_OUTCOME_H

#include "proto/wire/pack.h"

struct weld_recoded {
    char *path, *reason;
};

struct weld_outcome {
    uint64_t inputs, output_bytes;
    bool unchanged;   /* every input was already in the output */
    GPtrArray *notes; /* of char *: one line each, for the summary */
    GHashTable *noted;
    GArray *recoded; /* of struct weld_recoded */
    GString *plan;   /* of a dry run, for standard output */
    char *refusal;   /* a dry run's first conflict: print the plan, then fail with this */
};

void weld_outcome_init(struct weld_outcome *outcome);
void weld_outcome_fini(struct weld_outcome *outcome);
/* Takes over NOTE. One that is there already is dropped. */
void weld_outcome_add_note(struct weld_outcome *outcome, char *note);
void weld_outcome_add_recoded(struct weld_outcome *outcome, const char *path, const char *reason);
void weld_put_outcome(GString *out, const struct weld_outcome *outcome);
/* Adds the notes and recoded datasets to those that OUTCOME has, and sets the rest if given. */
void weld_get_outcome(struct weld_cursor *in, struct weld_outcome *outcome);

#endif
