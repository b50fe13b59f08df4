/* An input's own bytes, without HDF5. Reads share one cache, so they are for one thread. */
#ifndef WELD_RAW_H
#define WELD_RAW_H

#include "client/input/input.h"
#include "proto/base/counters.h"

struct weld_raw {
    int fd;     /* or -1, if one of the next two is set */
    char *path; /* opened anew for each read */
    const struct weld_input *remote;
    struct weld_counters *counters;
    uint64_t serial, size;
};

/* For the caller to close; NULL on failure. INPUT and COUNTERS must outlive it. */
struct weld_raw *weld_raw_open(const struct weld_input *input, struct weld_counters *counters,
                               struct weld_error *err);
/* Likewise, but it holds no descriptor. */
struct weld_raw *weld_raw_by_name(const char *path);
void weld_raw_close(struct weld_raw *file);

/* SIZE bytes at OFFSET from the first byte. Fewer is an error, and so is a FILE of NULL. */
bool weld_raw_read(const struct weld_raw *file, uint64_t offset, size_t size, void *out,
                   struct weld_error *err);
/* Sets only errno, to ENODATA for too few. */
bool weld_raw_try_read(const struct weld_raw *file, char *out, size_t size, uint64_t offset);

#endif
