/* Turns a piece's values into the output's. HDF5 converts numbers; for all else it would lose data
 * without a word. */
#include "client/values/convert.h"
#include "proto/base/vector.h"
#include "proto/data/attribute.h"
#include "proto/data/grid.h"
#include <math.h>
#include <string.h>

enum { BATCH = 4096 };

/* COUNT elements, STRIDE bytes apart. */
struct column {
    const struct weld_type *type;
    char *first;
    size_t stride;
};

bool weld_conversion_changes(const struct weld_conversion *conversion)
{
    return conversion && (conversion->as_unsigned || conversion->map_count || conversion->unpacks ||
                          conversion->shift != 0 || conversion->marks);
}

bool weld_conversion_has_missing(const struct weld_conversion *conversion)
{
    return conversion && (conversion->missing_count > 0 || conversion->has_range);
}

static H5T_conv_ret_t on_exception(H5T_conv_except_t kind, hid_t from [[maybe_unused]], hid_t to,
                                   void *in [[maybe_unused]], void *out [[maybe_unused]],
                                   void *context [[maybe_unused]])
{
    bool special =
        kind == H5T_CONV_EXCEPT_PINF || kind == H5T_CONV_EXCEPT_NINF || kind == H5T_CONV_EXCEPT_NAN;
    return special && H5Tget_class(to) == H5T_FLOAT ? H5T_CONV_UNHANDLED : H5T_CONV_ABORT;
}

/* In place. HDF5's checks take an infinity for an overflow, so floats are narrowed here. */
static bool convert_in_place(const struct weld_type *from, const struct weld_type *to, void *buffer,
                             size_t count, struct weld_error *err)
{
    static hid_t checked;
    if (H5Iis_valid(checked) <= 0)
        H5Pset_type_conv_cb(checked = H5Pcreate(H5P_DATASET_XFER), on_exception, NULL);
    bool floats = from->class == H5T_FLOAT && to->class == H5T_FLOAT, fits = true;
    if (floats && to->size < from->size) {
        size_t sign, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
        H5Tget_fields(to->id, &sign, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits);
        long double limit = ldexpl(2 - ldexpl(1, -(int)mantissa_bits),
                                   (int)((1U << exponent_bits) - 2 - H5Tget_ebias(to->id)));
        bool doubles = from == weld_type_known(H5T_NATIVE_DOUBLE),
             longest = from == weld_type_known(H5T_NATIVE_LDOUBLE);
        for (size_t i = 0; i < count; i++) {
            long double value = doubles   ? ((double *)buffer)[i]
                                : longest ? ((long double *)buffer)[i]
                                          : weld_number_at(from, (char *)buffer + i * from->size);
            fits &= !(fabsl(value) > limit && isfinite(value));
        }
    }
    if (fits &&
        H5Tconvert(from->id, to->id, count, buffer, NULL, floats ? H5P_DEFAULT : checked) >= 0)
        return true;
    g_autofree char *name = weld_type_name(to);
    return weld_fail(err, "overflow: a value does not fit %s", name);
}

static void copy_column(struct column in, struct column out, size_t count, size_t bytes)
{
    weld_view_copy(&(struct weld_view){out.first, {(int64_t)out.stride}},
                   &(struct weld_view){in.first, {(int64_t)in.stride}}, 1, (hsize_t[]){count},
                   bytes);
}

WELD_VECTORISED static void widen_floats(const float *in, double *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = in[i];
}

static bool convert_numbers(struct column in, struct column out, size_t count,
                            struct weld_error *err)
{
    if (in.stride == sizeof(float) && out.stride == sizeof(double) &&
        ((uintptr_t)in.first | (uintptr_t)out.first) % 8 == 0 &&
        in.type == weld_type_known(H5T_NATIVE_FLOAT) &&
        out.type == weld_type_known(H5T_NATIVE_DOUBLE)) {
        widen_floats((float *)in.first, (double *)out.first, count);
        return true;
    }
    g_autofree char *buffer = g_malloc0(MIN(count, BATCH) * MAX(in.type->size, out.type->size));
    for (size_t done = 0, batch; done < count;
         done += batch, in.first += batch * in.stride, out.first += batch * out.stride) {
        batch = MIN(count - done, BATCH);
        copy_column(in, (struct column){NULL, buffer, in.type->size}, batch, in.type->size);
        if (!convert_in_place(in.type, out.type, buffer, batch, err))
            return false;
        copy_column((struct column){NULL, buffer, out.type->size}, out, batch, out.type->size);
    }
    return true;
}

static bool convert_strings(struct column in, struct column out, size_t count,
                            struct weld_arena *arena, struct weld_error *err)
{
    bool padded = H5Tget_strpad(in.type->id) == H5T_STR_SPACEPAD,
         ended = H5Tget_strpad(in.type->id) == H5T_STR_NULLTERM;
    char pad = H5Tget_strpad(out.type->id) == H5T_STR_SPACEPAD ? ' ' : '\0';
    for (size_t i = 0; i < count; i++, in.first += in.stride, out.first += out.stride) {
        const char *text = weld_type_is_plain(in.type) ? in.first : weld_string_at(in.first);
        size_t length = !weld_type_is_plain(in.type) ? (text ? strlen(text) : 0)
                        : ended                      ? strnlen(text, in.type->size)
                                                     : in.type->size;
        while (length > 0 && (text[length - 1] == '\0' || (padded && text[length - 1] == ' ')))
            length--;
        if (weld_type_is_plain(out.type) ? length > out.type->size
                                         : length > 0 && strnlen(text, length) < length)
            return weld_fail(err, "a string does not fit the output's type");
        char *copy = weld_type_is_plain(out.type) ? memset(out.first, pad, out.type->size)
                                                  : weld_arena_alloc(arena, length + 1);
        if (length)
            memcpy(copy, text, length);
        if (!weld_type_is_plain(out.type))
            memcpy(out.first, &copy, sizeof copy);
    }
    return true;
}

static bool convert_enums(struct column in, struct column out, size_t count, struct weld_error *err)
{
    g_autofree const struct weld_member **same =
        g_new(const struct weld_member *, in.type->member_count + 1);
    for (size_t k = 0; k < in.type->member_count; k++)
        same[k] = weld_type_member(out.type, in.type->members[k].name);
    for (size_t i = 0; i < count; i++, in.first += in.stride, out.first += out.stride) {
        size_t k = 0;
        while (k < in.type->member_count &&
               memcmp(in.type->members[k].value, in.first, in.type->size) != 0)
            k++;
        if (k < in.type->member_count && same[k]) {
            memcpy(out.first, same[k]->value, out.type->size);
            continue;
        }
        /* A value without a name, such as a fill value, stays itself unless it would gain one. */
        if (!convert_numbers((struct column){in.type->base, in.first, 0},
                             (struct column){out.type->base, out.first, 0}, 1, err))
            return false;
        for (k = 0; k < out.type->member_count; k++)
            if (memcmp(out.type->members[k].value, out.first, out.type->size) == 0)
                return weld_fail(err, "an enum value that has no name would become %s",
                                 out.type->members[k].name);
    }
    return true;
}

static bool convert_column(struct column in, struct column out, size_t count,
                           struct weld_arena *arena, struct weld_error *err);

static bool convert_sequences(struct column in, struct column out, size_t count,
                              struct weld_arena *arena, struct weld_error *err)
{
    for (size_t i = 0; i < count; i++) {
        hvl_t from = weld_sequence_at(in.first + i * in.stride),
              to = {from.len, weld_arena_alloc(arena, from.len * out.type->base->size)};
        memcpy(out.first + i * out.stride, &to, sizeof to);
        if (!weld_convert(NULL, in.type->base, from.p, out.type->base, to.p, from.len, NULL, arena,
                          err))
            return false;
    }
    return true;
}

static bool convert_parts(struct column in, struct column out, size_t count,
                          struct weld_arena *arena, struct weld_error *err)
{
    for (size_t i = 0; i < out.type->member_count; i++) {
        const struct weld_member *to = &out.type->members[i],
                                 *from = weld_type_member(in.type, to->name);
        if (!from)
            return weld_fail(err, "it has no member %s", to->name);
        if (!convert_column((struct column){from->type, in.first + from->offset, in.stride},
                            (struct column){to->type, out.first + to->offset, out.stride}, count,
                            arena, err))
            return weld_fail_in(err, "member %s", to->name);
    }
    const struct weld_type *from = in.type->base, *to = out.type->base;
    if (to && in.type->size / from->size != out.type->size / to->size)
        return weld_fail(err, "its arrays have another length");
    for (size_t i = 0; to && i < out.type->size / to->size; i++)
        if (!convert_column((struct column){from, in.first + i * from->size, in.stride},
                            (struct column){to, out.first + i * to->size, out.stride}, count, arena,
                            err))
            return false;
    return true;
}

static bool convert_column(struct column in, struct column out, size_t count,
                           struct weld_arena *arena, struct weld_error *err)
{
    H5T_class_t class = in.type->class == out.type->class ? in.type->class : H5T_NO_CLASS;
    if (count == 0)
        return true;
    if (in.type == out.type) {
        copy_column(in, out, count, in.type->size);
        return true;
    }
    if ((weld_type_is_number(in.type) && weld_type_is_number(out.type)) || class == H5T_BITFIELD)
        return convert_numbers(in, out, count, err);
    if (class == H5T_STRING)
        return convert_strings(in, out, count, arena, err);
    if (class == H5T_ENUM)
        return convert_enums(in, out, count, err);
    if (class == H5T_VLEN)
        return convert_sequences(in, out, count, arena, err);
    if (class == H5T_COMPOUND || class == H5T_ARRAY)
        return convert_parts(in, out, count, arena, err);
    g_autofree char *from = weld_type_name(in.type), *to = weld_type_name(out.type);
    return weld_fail(err, "%s cannot become %s", from, to);
}

static bool same_number(long double a, long double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static bool is_missing(const struct weld_conversion *conversion, long double value)
{
    bool missing =
        conversion->has_range && (value < conversion->lowest || value > conversion->highest);
    for (int i = 0; i < conversion->missing_count; i++)
        missing |= same_number(value, conversion->missing[i]);
    return missing;
}

static long double meaning_of(const struct weld_conversion *conversion, long double value)
{
    uint64_t bits = conversion->maps_bits ? (uint64_t)(int64_t)value : 0, taken = 0, given = 0;
    for (size_t i = 0; bits && i < conversion->map_count; i++)
        if (bits & (uint64_t)conversion->map[2 * i]) {
            taken |= (uint64_t)conversion->map[2 * i];
            given |= (uint64_t)conversion->map[2 * i + 1];
        }
    if (taken)
        return (int64_t)((bits & ~taken) | given);
    for (size_t i = 0; i < conversion->map_count; i++)
        if (conversion->map[2 * i] == value)
            return conversion->map[2 * i + 1];
    /* In the precision that readers of the input use. */
    if (conversion->unpacks && conversion->in_single_precision)
        value = (float)value * (float)conversion->scale + (float)conversion->offset;
    else if (conversion->unpacks)
        value = (double)value * conversion->scale + conversion->offset;
    return conversion->shift != 0 ? value + conversion->shift : value;
}

static bool convert_meanings(const struct weld_conversion *conversion, struct column in,
                             struct column out, size_t count, uint8_t *missing,
                             struct weld_error *err)
{
    g_autofree long double *values = g_new(long double, BATCH);
    struct column exact = {weld_type_known(H5T_NATIVE_LDOUBLE), (char *)values, sizeof *values};
    long double wrap = conversion->as_unsigned ? ldexpl(1, 8 * (int)in.type->size) : 0;
    for (size_t done = 0, batch; done < count;
         done += batch, in.first += batch * in.stride, out.first += batch * out.stride) {
        batch = MIN(count - done, BATCH);
        if (!convert_numbers(in, exact, batch, err))
            return false;
        for (size_t i = 0; i < batch; i++) {
            long double value = values[i] < 0 ? values[i] + wrap : values[i];
            bool absent = is_missing(conversion, value);
            values[i] = !absent             ? meaning_of(conversion, value)
                        : missing           ? 0
                        : conversion->marks ? conversion->mark
                                            : value;
            if (missing)
                missing[done + i] = absent;
            else if (!absent && conversion->marks && values[i] == conversion->mark)
                return weld_fail(
                    err,
                    "a valid value equals the output's fill value %Lg; choose another with --fill",
                    conversion->mark);
        }
        if (!convert_numbers(exact, out, batch, err))
            return false;
    }
    return true;
}

WELD_VECTORISED static void find_missing(const double *values, size_t count, double mark,
                                         uint8_t *missing)
{
    WELD_INDEPENDENT_STEPS
    for (size_t i = 0; i < count; i++)
        missing[i] |= values[i] == mark;
}

/* The usual sum: floats, of which only a few values are missing. */
static bool has_only_marked_floats(const struct weld_conversion *conversion,
                                   const struct weld_type *from, const struct weld_type *to)
{
    bool plain = !weld_conversion_changes(conversion) && !conversion->has_range &&
                 from->class == H5T_FLOAT && to == weld_type_known(H5T_NATIVE_DOUBLE);
    for (int i = 0; i < conversion->missing_count; i++)
        plain &= !isnan(conversion->missing[i]);
    return plain;
}

bool weld_convert(const struct weld_conversion *conversion, const struct weld_type *from,
                  const void *in, const struct weld_type *to, void *out, size_t count,
                  uint8_t *missing, struct weld_arena *arena, struct weld_error *err)
{
    struct column source = {from, (char *)in, from->size}, target = {to, out, to->size};
    bool tests = missing && weld_conversion_has_missing(conversion);
    if (weld_conversion_changes(conversion) ||
        (tests && !has_only_marked_floats(conversion, from, to)))
        return convert_meanings(conversion, source, target, count, missing, err);
    if (from != to && to->class == H5T_COMPOUND)
        memset(out, 0, count * to->size);
    if (!convert_column(source, target, count, arena, err))
        return false;
    if (missing)
        memset(missing, 0, count);
    for (int i = 0; tests && i < conversion->missing_count; i++)
        find_missing(out, count, (double)conversion->missing[i], missing);
    return true;
}

struct weld_bytes weld_number_bytes(struct weld_arena *arena, const struct weld_type *type,
                                    long double number)
{
    struct weld_error err;
    void *element = weld_arena_alloc(arena, type->size);
    bool fits = weld_type_is_number(type) && (type->class == H5T_FLOAT || isfinite(number)) &&
                weld_convert(NULL, weld_type_known(H5T_NATIVE_LDOUBLE), &number, type, element, 1,
                             NULL, arena, &err);
    return (struct weld_bytes){element, fits ? type->size : 0};
}

long double weld_number_at(const struct weld_type *type, const void *element)
{
    long double number = 0;
    weld_attribute_numbers(&(struct weld_attribute){.type = type, .value = {element, type->size}},
                           H5T_NATIVE_LDOUBLE, &number, 1);
    return number;
}
