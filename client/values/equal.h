/* Compares live values. NaN equals NaN, and padding does not count. */
#ifndef WELD_EQUAL_H
#define WELD_EQUAL_H

#include "proto/data/attribute.h"

/* The index of the first of COUNT elements that differs, or COUNT. Floats are equal below the
 * relative difference TOLERANCE. */
size_t weld_first_difference(const struct weld_type *type, const void *a, const void *b,
                             size_t count, double tolerance);

/* "1 against 2", for the caller to free. */
char *weld_difference_text(const struct weld_type *type, const void *a, const void *b);

/* Whether they have the same value, if not the same type. */
bool weld_attributes_agree(const struct weld_attribute *a, const struct weld_attribute *b,
                           double tolerance);

#endif
