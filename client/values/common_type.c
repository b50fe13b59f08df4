/* Finds types that hold other types' values without loss. */
#include "client/values/common_type.h"
#include "client/values/convert.h"
#include "proto/data/dataset.h"
#include <math.h>

const struct weld_type *weld_integer_type(size_t size, bool is_signed)
{
    hid_t types[] = {H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE,
                     H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I32LE, H5T_STD_I64LE};
    return weld_type_known(types[4 * is_signed + (size > 1) + (size > 2) + (size > 4)]);
}

bool weld_type_is_signed(const struct weld_type *type)
{
    return type->class == H5T_FLOAT || H5Tget_sign(type->id) != H5T_SGN_NONE;
}

static const struct weld_type *common_number(const struct weld_type *a, const struct weld_type *b)
{
    if (a->class == H5T_FLOAT || b->class == H5T_FLOAT) {
        size_t size = MAX(a->class == H5T_FLOAT ? a->size : MIN(2 * a->size, 8),
                          b->class == H5T_FLOAT ? b->size : MIN(2 * b->size, 8));
        return weld_type_known(size <= 4   ? H5T_IEEE_F32LE
                               : size <= 8 ? H5T_IEEE_F64LE
                                           : H5T_NATIVE_LDOUBLE);
    }
    bool a_signed = weld_type_is_signed(a), b_signed = weld_type_is_signed(b);
    return weld_integer_type(
        MAX(a->size << (b_signed && !a_signed), b->size << (a_signed && !b_signed)),
        a_signed || b_signed);
}

static const struct weld_type *common_string(const struct weld_type *a, const struct weld_type *b)
{
    weld_hid type = H5Tcopy(H5T_C_S1);
    bool fixed = weld_type_is_plain(a) && weld_type_is_plain(b);
    H5Tset_size(type, fixed ? MAX(a->size, b->size) : H5T_VARIABLE);
    H5Tset_cset(type, H5Tget_cset(a->id) == H5T_CSET_UTF8 ? H5T_CSET_UTF8 : H5Tget_cset(b->id));
    if (fixed)
        H5Tset_strpad(type, H5Tget_strpad(a->id) == H5Tget_strpad(b->id) ? H5Tget_strpad(a->id)
                                                                         : H5T_STR_NULLPAD);
    return weld_type_known(type);
}

/* A's members keep their values; B's new ones keep theirs if those are free. */
static const struct weld_type *common_enum(const struct weld_type *a, const struct weld_type *b)
{
    const struct weld_type *base = weld_common_type(a->base, b->base);
    for (g_auto(weld_arena) arena = {0};;
         base = weld_integer_type(2 * base->size, weld_type_is_signed(base))) {
        weld_hid type = H5Tenum_create(base->id);
        long double highest = -INFINITY;
        bool fits = true;
        for (size_t i = 0; fits && i < a->member_count + b->member_count; i++) {
            const struct weld_type *owner = i < a->member_count ? a : b;
            const struct weld_member *member =
                i < a->member_count ? &a->members[i] : &b->members[i - a->member_count];
            if (i >= a->member_count && weld_type_member(a, member->name))
                continue;
            long double value = weld_number_at(owner->base, member->value);
            if (H5Tenum_insert(type, member->name, weld_number_bytes(&arena, base, value).data) <
                0) {
                struct weld_bytes next = weld_number_bytes(&arena, base, value = highest + 1);
                fits = next.size && H5Tenum_insert(type, member->name, next.data) >= 0;
            }
            highest = MAX(highest, value);
        }
        if (fits || base->size >= 8)
            return fits ? weld_type_known(type) : NULL;
    }
}

const struct weld_type *weld_compound_type(const struct weld_member *members, size_t count,
                                           bool aligned)
{
    size_t unit = aligned ? 8 : 1, size = 0;
    for (size_t i = 0; i < count; i++)
        size += (members[i].type->size + unit - 1) / unit * unit;
    weld_hid type = H5Tcreate(H5T_COMPOUND, size);
    for (size_t i = 0, at = 0; i < count; at += (members[i++].type->size + unit - 1) / unit * unit)
        H5Tinsert(type, members[i].name, at, members[i].type->id);
    struct weld_error err;
    return weld_type_of(type, &err);
}

static const struct weld_type *common_compound(const struct weld_type *a, const struct weld_type *b)
{
    if (a->member_count != b->member_count)
        return NULL;
    g_autofree struct weld_member *members =
        g_memdup2(a->members, a->member_count * sizeof *members);
    bool as_first = true;
    for (size_t i = 0; i < a->member_count; i++) {
        const struct weld_member *other = weld_type_member(b, members[i].name);
        if (!other || !(members[i].type = weld_common_type(members[i].type, other->type)))
            return NULL;
        as_first &= members[i].type == a->members[i].type;
    }
    return as_first ? a : weld_compound_type(members, a->member_count, false);
}

static const struct weld_type *array_like(const struct weld_type *array,
                                          const struct weld_type *base)
{
    hsize_t dims[WELD_MAX_RANK];
    int rank = H5Tget_array_dims2(array->id, dims);
    weld_hid type = H5Tarray_create2(base->id, rank, dims);
    struct weld_error err;
    return weld_type_of(type, &err);
}

const struct weld_type *weld_common_type(const struct weld_type *a, const struct weld_type *b)
{
    if (a == b)
        return a;
    if (weld_type_is_number(a) && weld_type_is_number(b))
        return common_number(a, b);
    if (a->class != b->class)
        return NULL;
    if (a->class == H5T_STRING)
        return common_string(a, b);
    if (a->class == H5T_ENUM)
        return common_enum(a, b);
    if (a->class == H5T_COMPOUND)
        return common_compound(a, b);
    if (a->class == H5T_BITFIELD)
        return a->size >= b->size ? a : b;
    const struct weld_type *base = a->base ? weld_common_type(a->base, b->base) : NULL;
    if (!base)
        return NULL;
    if (a->class == H5T_ARRAY)
        return array_like(a, base) == array_like(b, base) ? array_like(a, base) : NULL;
    weld_hid sequence = H5Tvlen_create(base->id);
    return weld_type_known(sequence);
}

const struct weld_type *weld_type_with_numbers(const struct weld_type *type, weld_retype_fn *change,
                                               bool aligned)
{
    if (weld_type_is_number(type))
        return change(type);
    if (type->class == H5T_ARRAY)
        return array_like(type, weld_type_with_numbers(type->base, change, aligned));
    if (type->class != H5T_COMPOUND)
        return type;
    g_autofree struct weld_member *members =
        g_memdup2(type->members, type->member_count * sizeof *members);
    bool changed = aligned;
    for (size_t i = 0; i < type->member_count; i++) {
        members[i].type = weld_type_with_numbers(members[i].type, change, aligned);
        changed |= members[i].type != type->members[i].type;
    }
    return changed ? weld_compound_type(members, type->member_count, aligned) : type;
}

bool weld_type_has_numbers(const struct weld_type *type)
{
    bool has = weld_type_is_number(type) ||
               (type->class == H5T_ARRAY && weld_type_has_numbers(type->base));
    for (size_t i = 0; type->class == H5T_COMPOUND && i < type->member_count; i++)
        has |= weld_type_has_numbers(type->members[i].type);
    return has;
}

const struct weld_type *weld_type_named(const char *name)
{
    if (g_strv_contains((const char *[]){"float32", "f4", "float", NULL}, name))
        return weld_type_known(H5T_IEEE_F32LE);
    if (g_strv_contains((const char *[]){"float64", "f8", "double", NULL}, name))
        return weld_type_known(H5T_IEEE_F64LE);
    for (size_t size = 1; size <= 8; size *= 2)
        for (int is_signed = 0; is_signed < 2; is_signed++) {
            g_autofree char *long_name = weld_type_name(weld_integer_type(size, is_signed));
            g_autofree char *short_name = g_strdup_printf("%c%zu", is_signed ? 'i' : 'u', size);
            if (g_str_equal(name, long_name) || g_str_equal(name, short_name))
                return weld_integer_type(size, is_signed);
        }
    return NULL;
}
