/* Compares live values. */
#include "client/values/equal.h"
#include "client/values/convert.h"
#include <math.h>
#include <string.h>

static long double relative_gap(long double a, long double b)
{
    return fabsl(a - b) / fmaxl(fabsl(a), fabsl(b));
}

static bool numbers_equal(long double a, long double b, double tolerance)
{
    return a == b || (isnan(a) && isnan(b)) || (tolerance > 0 && relative_gap(a, b) <= tolerance);
}

static bool references_equal(const struct weld_reference *a, const struct weld_reference *b)
{
    if (!a || !b)
        return a == b;
    return g_str_equal(a->path, b->path) && g_strcmp0(a->attribute, b->attribute) == 0 &&
           weld_bytes_equal(a->region, b->region) && weld_bytes_equal(a->draft, b->draft);
}

static bool equal(const struct weld_type *type, const char *a, const char *b, double tolerance)
{
    if (weld_type_is_plain(type) && memcmp(a, b, type->size) == 0)
        return true;
    switch (type->class) {
    case H5T_INTEGER:
    case H5T_FLOAT:
        return numbers_equal(weld_number_at(type, a), weld_number_at(type, b),
                             type->class == H5T_FLOAT ? tolerance : 0);
    case H5T_STRING:
        if (weld_type_is_plain(type))
            return H5Tget_strpad(type->id) == H5T_STR_NULLTERM && strncmp(a, b, type->size) == 0;
        return g_str_equal(weld_string_at(a) ? weld_string_at(a) : "",
                           weld_string_at(b) ? weld_string_at(b) : "");
    case H5T_COMPOUND:
        for (const struct weld_member *member = type->members;
             member < type->members + type->member_count; member++)
            if (!equal(member->type, a + member->offset, b + member->offset, tolerance))
                return false;
        return true;
    case H5T_ARRAY:
        return weld_first_difference(type->base, a, b, type->size / type->base->size, tolerance) ==
               type->size / type->base->size;
    case H5T_VLEN: {
        hvl_t left = weld_sequence_at(a), right = weld_sequence_at(b);
        return left.len == right.len &&
               weld_first_difference(type->base, left.p, right.p, left.len, tolerance) == left.len;
    }
    case H5T_REFERENCE:
        return references_equal(weld_reference_at(a), weld_reference_at(b));
    default:
        return false;
    }
}

size_t weld_first_difference(const struct weld_type *type, const void *a, const void *b,
                             size_t count, double tolerance)
{
    if (count == 0 || (weld_type_is_plain(type) && memcmp(a, b, count * type->size) == 0))
        return count;
    size_t i = 0;
    while (i < count && equal(type, (const char *)a + i * type->size,
                              (const char *)b + i * type->size, tolerance))
        i++;
    return i;
}

char *weld_difference_text(const struct weld_type *type, const void *a, const void *b)
{
    if (type->class == H5T_FLOAT) {
        long double left = weld_number_at(type, a), right = weld_number_at(type, b),
                    gap = relative_gap(left, right);
        int digits = type->size > 4 ? 17 : 9;
        g_autofree char *advice =
            gap < 1e-3 ? g_strdup_printf(", a relative gap of %.2Lg (see --tolerance)", gap)
                       : g_strdup("");
        return g_strdup_printf("%.*Lg against %.*Lg%s", digits, left, digits, right, advice);
    }
    if (type->class != H5T_INTEGER && type->class != H5T_STRING)
        return g_strdup("other values");
    g_auto(weld_arena) arena = {0};
    g_autofree char *left =
        weld_attribute_preview(weld_attribute_from_live(&arena, "", type, 0, NULL, a));
    g_autofree char *right =
        weld_attribute_preview(weld_attribute_from_live(&arena, "", type, 0, NULL, b));
    return g_strdup_printf("%s against %s", left, right);
}

bool weld_attributes_agree(const struct weld_attribute *a, const struct weld_attribute *b,
                           double tolerance)
{
    size_t count = weld_attribute_count(a);
    if (weld_attributes_equal(a, b))
        return true;
    if (count != weld_attribute_count(b) ||
        (count > 1 && (a->rank != b->rank || !weld_dims_equal(a->rank, a->dims, b->dims))))
        return false;
    g_auto(weld_arena) arena = {0};
    if (a->type == b->type)
        return weld_first_difference(a->type, weld_attribute_live(a, &arena),
                                     weld_attribute_live(b, &arena), count, tolerance) == count;
    if (weld_type_is_number(a->type) && weld_type_is_number(b->type)) {
        long double *numbers = weld_arena_new(&arena, long double, 2 * count);
        weld_attribute_numbers(a, H5T_NATIVE_LDOUBLE, numbers, count);
        weld_attribute_numbers(b, H5T_NATIVE_LDOUBLE, numbers + count, count);
        return weld_first_difference(weld_type_known(H5T_NATIVE_LDOUBLE), numbers, numbers + count,
                                     count, tolerance) == count;
    }
    g_autofree char *left = weld_attribute_text(a), *right = weld_attribute_text(b);
    return left && right && g_str_equal(left, right);
}
