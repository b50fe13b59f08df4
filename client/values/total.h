/* Combines arrays element by element: floats in double, integers in 64 bits, compounds by member.
 */
#ifndef WELD_TOTAL_H
#define WELD_TOTAL_H

#include "proto/data/values.h"

enum weld_combine {
    WELD_COMBINE_AGREE, /* equal within --tolerance; the first is stored */
    WELD_COMBINE_FIRST,
    WELD_COMBINE_LAST,
    WELD_COMBINE_ADD, /* these four leave out missing values, and go in the pieces' order */
    WELD_COMBINE_MEAN,
    WELD_COMBINE_MIN,
    WELD_COMBINE_MAX
};

static inline bool weld_combine_is_arithmetic(enum weld_combine combine)
{
    return combine >= WELD_COMBINE_ADD;
}

/* Zero it to start; its memory serves the next total too. */
typedef struct weld_total {
    enum weld_combine combine;
    const struct weld_type *result, *work; /* terms must have the type `work` */
    size_t count, room;
    char *values;
    uint8_t *seen;
    double *weights;
} weld_total;

/* The type in which values of TYPE are combined. */
const struct weld_type *weld_total_type(const struct weld_type *type);

void weld_total_begin(struct weld_total *total, enum weld_combine combine,
                      const struct weld_type *result, size_t count);
/* MISSING, a byte for each element, and WEIGHTS may be NULL. */
bool weld_total_add(struct weld_total *total, const void *term, const uint8_t *missing,
                    double weight, const double *weights, struct weld_error *err);
/* Elements that no term had become ABSENT, which may be NULL for zeros. With MARKS, no other may
 * equal it. */
bool weld_total_end(struct weld_total *total, void *out, const void *absent, bool marks,
                    struct weld_arena *arena, struct weld_error *err);
void weld_total_fini(struct weld_total *total);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(weld_total, weld_total_fini)

#endif
