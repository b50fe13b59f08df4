/* HDF5's shuffle filter: byte 0 of every element, then byte 1, and so on. */
#ifndef WELD_SHUFFLE_H
#define WELD_SHUFFLE_H

#include <stddef.h>

/* SIZE bytes, in elements of WIDTH. IN and OUT do not overlap. */
void weld_shuffle(const void *in, void *out, size_t size, size_t width);
void weld_unshuffle(const void *in, void *out, size_t size, size_t width);

#endif
