/* zlib streams, as HDF5's deflate filter stores them. Any thread may call. */
#ifndef WELD_DEFLATE_H
#define WELD_DEFLATE_H

#include "proto/wire/pack.h"

size_t weld_deflate_bound(size_t size);
/* Both return the size of the result, or 0 on failure. PLANES is the number of equal runs that a
 * shuffle has made of IN, or 1. */
size_t weld_deflate(struct weld_bytes in, int level, size_t planes, void *out, size_t room);
size_t weld_inflate(struct weld_bytes in, void *out, size_t room);

#endif
