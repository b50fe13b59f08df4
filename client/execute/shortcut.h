/* Where reader and writer share a process, H5Ocopy moves a subtree of small datasets at a third of
 * the cost. It silently breaks much, so the subtree is looked through first. */
#ifndef WELD_SHORTCUT_H
#define WELD_SHORTCUT_H

#include "client/job.h"

struct weld_shortcut {
    const struct weld_input *input;
    hid_t file;
    uint64_t datasets, chunks, bytes; /* in the subtree */
    int depth;
    bool is_bare; /* it is just one bare dataset */
};

bool weld_shortcut_is_open(const struct weld_job *job, const struct weld_input *input, hid_t file);
/* Whether H5Ocopy is right for the object at ADDRESS, and all under it. */
bool weld_shortcut_is_safe(struct weld_shortcut *shortcut, uint64_t address);

#endif
