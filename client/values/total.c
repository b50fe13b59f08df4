/* Combines arrays element by element. */
#include "client/values/total.h"
#include "client/values/common_type.h"
#include "client/values/convert.h"
#include "client/values/equal.h"
#include "proto/base/vector.h"
#include "proto/data/grid.h"
#include <math.h>
#include <string.h>

/* One number of each element, in the total and in a term. STRIDE counts 8-byte words. */
struct lane {
    void *total;
    const void *term;
    size_t count, stride;
    const uint8_t *missing;
};

static const struct weld_type *widest(const struct weld_type *number)
{
    return weld_type_known(number->class == H5T_FLOAT    ? H5T_NATIVE_DOUBLE
                           : weld_type_is_signed(number) ? H5T_NATIVE_INT64
                                                         : H5T_NATIVE_UINT64);
}

const struct weld_type *weld_total_type(const struct weld_type *type)
{
    return weld_type_with_numbers(type, widest, true);
}

void weld_total_fini(struct weld_total *total)
{
    g_free(total->values);
    g_free(total->seen);
    g_free(total->weights);
    *total = (struct weld_total){0};
}

void weld_total_begin(struct weld_total *total, enum weld_combine combine,
                      const struct weld_type *result, size_t count)
{
    if (result != total->result || combine != total->combine || count > total->room) {
        weld_total_fini(total);
        *total = (struct weld_total){
            combine,
            result,
            weld_total_type(result),
            .room = count,
            .seen = g_malloc(count + 1),
            .weights = combine == WELD_COMBINE_MEAN ? g_new(double, count + 1) : NULL};
        total->values = g_malloc(count * total->work->size + 1);
    }
    total->count = count;
    memset(total->values, 0, count * total->work->size);
    memset(total->seen, 0, count);
    if (total->weights)
        memset(total->weights, 0, count * sizeof(double));
}

WELD_VECTORISED static bool add_floats(struct lane lane)
{
    double *restrict total = lane.total;
    const double *restrict term = lane.term;
    uint64_t overflow = 0;
    for (size_t i = 0, at = 0; i < lane.count; i++, at += lane.stride) {
        double value = term[at], added = lane.missing && lane.missing[i] ? 0 : value,
               sum = total[at] + added;
        overflow |=
            (fabs(sum) == INFINITY) & (fabs(total[at]) < INFINITY) & (fabs(added) < INFINITY);
        total[at] = sum;
    }
    return !overflow;
}

WELD_VECTORISED static bool add_integers(struct lane lane, bool is_signed)
{
    uint64_t *restrict total = lane.total;
    const uint64_t *restrict term = lane.term;
    uint64_t overflow = 0;
    for (size_t i = 0, at = 0; i < lane.count; i++, at += lane.stride) {
        uint64_t value = term[at], a = total[at], b = lane.missing && lane.missing[i] ? 0 : value,
                 sum = a + b;
        overflow |= is_signed ? (a ^ sum) & (b ^ sum) : (a & b) | ((a | b) & ~sum);
        total[at] = sum;
    }
    return !(overflow >> 63);
}

static void keep_extremes(const struct weld_total *total, struct lane lane, bool is_float,
                          bool is_signed)
{
    union word {
        double real;
        int64_t whole;
        uint64_t natural;
    } *held = lane.total;
    const union word *term = lane.term;
    for (size_t i = 0; i < lane.count; i++, held += lane.stride, term += lane.stride) {
        bool least = total->combine == WELD_COMBINE_MIN;
        union word low = least ? *term : *held, high = least ? *held : *term;
        bool wins = is_float    ? low.real < high.real || isnan(term->real)
                    : is_signed ? low.whole < high.whole
                                : low.natural < high.natural;
        if ((wins || !total->seen[i]) && !(lane.missing && lane.missing[i]))
            *held = *term;
    }
}

struct addition {
    struct weld_total *total;
    const char *term; /* NULL to divide a mean by its weights */
    const uint8_t *missing;
    double weight;
    const double *weights;
};

static bool combine_numbers(const struct addition *addition, const struct weld_type *type,
                            size_t offset)
{
    const struct weld_total *total = addition->total;
    struct lane lane = {total->values + offset, addition->term ? addition->term + offset : NULL,
                        total->count, total->work->size / 8, addition->missing};
    if (lane.term && total->combine == WELD_COMBINE_ADD)
        return type->class == H5T_FLOAT ? add_floats(lane)
                                        : add_integers(lane, weld_type_is_signed(type));
    if (lane.term && total->combine != WELD_COMBINE_MEAN) {
        keep_extremes(total, lane, type->class == H5T_FLOAT, weld_type_is_signed(type));
        return true;
    }
    double *sums = lane.total;
    for (size_t i = 0; i < lane.count; i++) {
        double weight = addition->weight * (addition->weights ? addition->weights[i] : 1);
        if (!lane.term)
            sums[i * lane.stride] /= total->weights[i];
        else if (weight != 0 && !(lane.missing && lane.missing[i]))
            sums[i * lane.stride] += weight * ((const double *)lane.term)[i * lane.stride];
    }
    return true;
}

static bool combine_part(const struct addition *addition, const struct weld_type *type,
                         size_t offset, struct weld_error *err)
{
    const struct weld_total *total = addition->total;
    if (weld_type_is_number(type))
        return combine_numbers(addition, type, offset) ||
               weld_fail(err, "overflow: the sum does not fit 64 bits");
    if (weld_type_has_numbers(type)) {
        for (size_t i = 0; i < type->member_count; i++)
            if (!combine_part(addition, type->members[i].type, offset + type->members[i].offset,
                              err))
                return weld_fail_in(err, "member %s", type->members[i].name);
        for (size_t at = 0; type->base && at < type->size; at += type->base->size)
            if (!combine_part(addition, type->base, offset + at, err))
                return false;
        return true;
    }
    for (size_t i = 0, at = offset; addition->term && i < total->count;
         i++, at += total->work->size) {
        if (addition->missing && addition->missing[i])
            continue;
        if (total->seen[i] &&
            weld_first_difference(type, total->values + at, addition->term + at, 1, 0) == 0)
            return weld_fail(err, "it is not a number, and differs from the other inputs'");
        memcpy(total->values + at, addition->term + at, type->size);
    }
    return true;
}

bool weld_total_add(struct weld_total *total, const void *term, const uint8_t *missing,
                    double weight, const double *weights, struct weld_error *err)
{
    if (!combine_part(&(struct addition){total, term, missing, weight, weights}, total->work, 0,
                      err))
        return false;
    uint8_t *restrict seen = total->seen;
    if (!missing)
        memset(seen, 1, total->count);
    for (size_t i = 0, count = total->count; missing && i < count; i++)
        seen[i] |= !missing[i];
    for (size_t i = 0; total->weights && i < total->count; i++)
        total->weights[i] += missing && missing[i] ? 0 : weight * (weights ? weights[i] : 1);
    return true;
}

bool weld_total_end(struct weld_total *total, void *out, const void *absent, bool marks,
                    struct weld_arena *arena, struct weld_error *err)
{
    size_t size = total->result->size;
    if (total->weights && !combine_part(&(struct addition){.total = total}, total->work, 0, err))
        return false;
    if (!weld_convert(NULL, total->work, total->values, total->result, out, total->count, NULL,
                      arena, err))
        return false;
    if (!marks && !memchr(total->seen, 0, total->count))
        return true;
    marks = marks && !isnan(weld_number_at(total->result, absent));
    for (size_t i = 0; i < total->count; i++) {
        char *element = (char *)out + i * size;
        if (!total->seen[i])
            weld_fill(element, 1, absent, size);
        else if (marks && *element == *(const char *)absent && memcmp(element, absent, size) == 0)
            return weld_fail(err, "a result equals the fill value, and would read as missing; "
                                  "choose another with --fill");
    }
    return true;
}
