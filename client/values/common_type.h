/* Finds types that hold other types' values without loss. */
#ifndef WELD_COMMON_TYPE_H
#define WELD_COMMON_TYPE_H

#include "proto/data/values.h"

/* NULL if there is none. Where 64-bit integers meet floats or the other sign, the result holds most
 * values, and converting refuses the rest. */
const struct weld_type *weld_common_type(const struct weld_type *a, const struct weld_type *b);

/* A little-endian one of 1, 2, 4 or 8 bytes. */
const struct weld_type *weld_integer_type(size_t size, bool is_signed);
bool weld_type_is_signed(const struct weld_type *type);

/* A compound of these members' names and types, end to end; with ALIGNED, each on 8 bytes. */
const struct weld_type *weld_compound_type(const struct weld_member *members, size_t count,
                                           bool aligned);

/* TYPE with each number in it, at any depth of compounds and arrays, replaced by what CHANGE gives.
 */
typedef const struct weld_type *weld_retype_fn(const struct weld_type *number);
const struct weld_type *weld_type_with_numbers(const struct weld_type *type, weld_retype_fn *change,
                                               bool aligned);
bool weld_type_has_numbers(const struct weld_type *type);

/* For names such as "int32", "f8" or "double"; NULL for others. */
const struct weld_type *weld_type_named(const char *name);

#endif
