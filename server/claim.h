/* A job's hold on its output, from taking its turn to the commit. Calls no HDF5. */
#ifndef WELD_CLAIM_H
#define WELD_CLAIM_H

#include "proto/wire/message.h"
#include "server/redo.h"

struct weld_claim {
    char *path, *log_path, *temporary_path;
    int old_fd, new_fd; /* the existing output, and the temporary file; or -1 */
    uint64_t flags;
    bool in_daemon; /* which orders its jobs itself, and so can do without locks */
    struct weld_opened opened;
    struct weld_redo redo;
};

/* The file that NAME stands for, with symbolic links resolved, for the caller to free. With a ROOT,
 * NAME must stay below it. NULL on failure. */
char *weld_claim_resolve(const char *root, const char *name, struct weld_error *err);

/* As WELD_OPEN describes. Release the claim even if this fails. */
bool weld_claim_take(struct weld_claim *claim, const char *path, uint64_t flags, bool in_daemon,
                     struct weld_error *err);
/* Returns the descriptor to write to, which the claim owns; -1 on failure. */
int weld_claim_begin(struct weld_claim *claim, bool in_place, struct weld_error *err);
bool weld_claim_commit(struct weld_claim *claim, uint64_t size_bytes, struct weld_error *err);
/* Undoes whatever was not committed. */
void weld_claim_release(struct weld_claim *claim);

enum weld_recovery { WELD_RECOVER_ON_REQUEST, WELD_RECOVER_AFTER_JOB, WELD_RECOVER_IN_DAEMON };

/* Finishes or undoes a job that was cut short, and sets *CHANGED if there was one. While a job is
 * at work on the output it waits if it was requested, and otherwise does nothing. */
bool weld_output_recover(const char *path, enum weld_recovery why, bool *changed,
                         struct weld_error *err);

/* Whether a file's base name is that of a temporary output or a redo log. */
bool weld_output_is_scratch(const char *base_name);
/* The name of the output whose log is BASE_NAME, for the caller to free; else NULL. */
char *weld_output_of_log(const char *base_name);

#endif
