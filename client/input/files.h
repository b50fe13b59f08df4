/* The inputs that a reader has open: the most recently used, within the descriptor limit. */
#ifndef WELD_FILES_H
#define WELD_FILES_H

#include "client/input/input.h"
#include "proto/base/counters.h"

struct weld_files;

/* Reads are counted in COUNTERS. */
struct weld_files *weld_files_open(struct weld_counters *counters);
void weld_files_close(struct weld_files *files);

/* The input's file, borrowed until the next call here; negative on failure. An object opened in it
 * keeps the file open, and holds a descriptor, until it is closed. Errors name the file. */
hid_t weld_files_get(struct weld_files *files, const struct weld_input *input,
                     struct weld_error *err);
/* How many files a caller may keep open in that way, besides those cached here. */
size_t weld_files_spare(const struct weld_files *files);
/* Closes the input now, if it is open. */
void weld_files_forget(struct weld_files *files, const struct weld_input *input);

/* Opens a dataset, for the caller to close. External storage is found beside the file, and
 * checked. Errors name the file and the path. */
hid_t weld_files_dataset(struct weld_files *files, const struct weld_input *input, const char *path,
                         struct weld_error *err);

/* SIZE bytes at OFFSET from the file's first byte. Fewer is an error. */
bool weld_files_read(struct weld_files *files, const struct weld_input *input, uint64_t offset,
                     size_t size, void *out, struct weld_error *err);

/* The file that an external link or virtual mapping in FROM calls NAME: relative to FROM's folder,
 * and "." for FROM itself. The same file gives the same pointer. NULL if it is not there. */
const struct weld_input *weld_files_linked(struct weld_files *files, const struct weld_input *from,
                                           const char *name, struct weld_error *err);

/* H5Dread of the selection FILE_SPACE, as COUNT live values (proto/data/values.h) of TYPE. TYPE is
 * the dataset's own or has some of its members. What the values point to goes in ARENA. */
bool weld_files_values(struct weld_files *files, const struct weld_input *input, hid_t dataset,
                       const struct weld_type *type, hid_t file_space, size_t count, void *live,
                       struct weld_arena *arena, struct weld_error *err);

/* All attributes of an open object, in ARENA. ORDER is its weld_order flags. */
bool weld_files_attributes(struct weld_files *files, const struct weld_input *input, hid_t object,
                           unsigned order, struct weld_attributes *list, struct weld_arena *arena,
                           struct weld_error *err);

#endif
