/* The inputs that a reader has open: the most recently used, within the descriptor limit. */
#ifndef WELD_FILES_H
#define WELD_FILES_H

#include "client/input/raw.h"
#include "proto/base/counters.h"
#include "proto/data/values.h"

/* Adapts a reference that was read from INPUT to the plan; it may set *REFERENCE to NULL. */
typedef bool weld_place_fn(void *context, const struct weld_input *input,
                           const struct weld_reference **reference, struct weld_arena *arena,
                           struct weld_error *err);

struct weld_files {
    struct weld_counters *counters;
    /* How many it keeps open. A caller may hold objects in as many more. */
    size_t most_open;
    weld_place_fn *place; /* or NULL */
    void *place_context;

    struct weld_raw *passing; /* one more, that is open without HDF5 */
    const struct weld_input *passing_input;
    GQueue recent;
    GHashTable *open, *linked;
    struct weld_arena arena;
    const struct weld_input *mapped; /* whose objects `paths` gives by address */
    GHashTable *paths;
};

/* Reads are counted in COUNTERS. Open files take about MEMORY_BYTES at most. */
struct weld_files *weld_files_open(struct weld_counters *counters, uint64_t memory_bytes);
void weld_files_close(struct weld_files *files);

/* The input's file, borrowed until the next call here; negative on failure. An object opened in it
 * keeps the file open, and holds a descriptor, until it is closed. Errors name the file. */
hid_t weld_files_get(struct weld_files *files, const struct weld_input *input,
                     struct weld_error *err);
/* The input's bytes, borrowed likewise; NULL on failure. */
const struct weld_raw *weld_files_raw(struct weld_files *files, const struct weld_input *input,
                                      struct weld_error *err);
/* Closes the input now, if it is open. */
void weld_files_forget(struct weld_files *files, const struct weld_input *input);

/* Opens a dataset, for the caller to close. With EXTERNAL, its raw files are found and checked.
 * Errors name the file and the path. */
hid_t weld_files_dataset(struct weld_files *files, const struct weld_input *input, const char *path,
                         bool external, struct weld_error *err);

/* The file that an external link or virtual mapping in FROM calls NAME: relative to FROM's folder,
 * and "." for FROM itself. Its object ROOT, or its root if that is NULL, goes to NEST. The same
 * arguments give the same pointer. NULL if the file is not there. */
const struct weld_input *weld_files_linked(struct weld_files *files, const struct weld_input *from,
                                           const char *name, const char *nest, const char *root);

#endif
