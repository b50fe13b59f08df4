/* Turns a piece's values into the output's: type, packing, missing values and epoch. */
#ifndef WELD_CONVERT_H
#define WELD_CONVERT_H

#include "proto/data/values.h"

struct weld_conversion;

/* COUNT live values of type FROM into OUT, of type TO; the two do not overlap. Members of compounds
 * and enums go by name, and FROM may have more members. CONVERSION may be NULL. A missing value
 * becomes the output's; if MISSING is given, it also gets a byte for each element: 1 if missing,
 * else 0. A value that does not fit is an error. New strings go in ARENA. */
bool weld_convert(const struct weld_conversion *conversion, const struct weld_type *from,
                  const void *in, const struct weld_type *to, void *out, size_t count,
                  uint8_t *missing, struct weld_arena *arena, struct weld_error *err);

/* Whether it changes any value; if not, it only tells which are missing. False for NULL. */
bool weld_conversion_changes(const struct weld_conversion *conversion);
/* Whether any value can be missing. False for NULL. */
bool weld_conversion_has_missing(const struct weld_conversion *conversion);

#endif
