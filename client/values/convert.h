/* Turns a piece's values into the output's: type, packing, missing values and epoch. */
#ifndef WELD_CONVERT_H
#define WELD_CONVERT_H

#include "proto/data/values.h"

enum { WELD_MOST_MISSING_VALUES = 8 };

/* For numbers. A stored value is read as unsigned if need be, tested for being missing, mapped,
 * unpacked, and shifted. */
struct weld_conversion {
    bool as_unsigned;
    int missing_count;
    long double missing[WELD_MOST_MISSING_VALUES];
    bool has_range;
    long double lowest, highest; /* values outside are missing */
    size_t map_count;
    const long double *map; /* pairs: a flag's value, and its value in the output */
    bool maps_bits;         /* each flag is one bit of a value */
    bool unpacks, in_single_precision;
    double scale, offset;
    long double shift;
    /* If set, what missing values become; a valid one must not equal it. */
    bool marks;
    long double mark;
};

/* COUNT live values of type FROM into OUT, of type TO; the two do not overlap. Members of compounds
 * and enums go by name, and FROM may have more members. CONVERSION may be NULL. If MISSING is
 * given, it gets a byte for each element: 1 if missing, else 0. A value that does not fit is an
 * error. New strings go in ARENA. */
bool weld_convert(const struct weld_conversion *conversion, const struct weld_type *from,
                  const void *in, const struct weld_type *to, void *out, size_t count,
                  uint8_t *missing, struct weld_arena *arena, struct weld_error *err);

/* Whether it changes any value; if not, it only tells which are missing. False for NULL. */
bool weld_conversion_changes(const struct weld_conversion *conversion);
/* Whether any value can be missing. False for NULL. */
bool weld_conversion_has_missing(const struct weld_conversion *conversion);

/* One number, in ARENA; empty if it does not fit TYPE. */
struct weld_bytes weld_number_bytes(struct weld_arena *arena, const struct weld_type *type,
                                    long double number);
long double weld_number_at(const struct weld_type *type, const void *element);

#endif
