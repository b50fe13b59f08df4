/* A datatype as checked fields. */
#include "proto/data/type_fields.h"
#include "proto/base/limits.h"
#include "proto/data/dataset.h"

enum { MOST_NUMBER_BYTES = 4096, MOST_ENUM_BYTES = 16 };

enum weld_slot_kind weld_reference_kind(hid_t reference_type)
{
    if (H5Tequal(reference_type, H5T_STD_REF_OBJ) > 0)
        return WELD_SLOT_OBJECT_REFERENCE;
    if (H5Tequal(reference_type, H5T_STD_REF_DSETREG) > 0)
        return WELD_SLOT_REGION_REFERENCE;
    return WELD_SLOT_ANY_REFERENCE;
}

static void put_number(GString *out, hid_t type, H5T_class_t class)
{
    weld_put_uint(out, H5Tget_order(type));
    if (class == H5T_TIME)
        return;
    H5T_pad_t low = 0, high = 0;
    H5Tget_pad(type, &low, &high);
    weld_put_uints(out, (hsize_t[]){H5Tget_precision(type), H5Tget_offset(type), low, high}, 4);
    if (class == H5T_INTEGER)
        weld_put_uint(out, H5Tget_sign(type));
    if (class != H5T_FLOAT)
        return;
    size_t at[5] = {0};
    H5Tget_fields(type, &at[0], &at[1], &at[2], &at[3], &at[4]);
    weld_put_uints(out, (hsize_t[]){at[0], at[1], at[2], at[3], at[4]}, 5);
    weld_put_uints(out, (hsize_t[]){H5Tget_ebias(type), H5Tget_norm(type), H5Tget_inpad(type)}, 3);
}

static void put_and_free(GString *out, char *text)
{
    weld_put_text(out, text ? text : "");
    H5free_memory(text);
}

static bool put(GString *out, hid_t type, int depth, struct weld_error *err);

static bool put_members(GString *out, hid_t type, H5T_class_t class, int depth,
                        struct weld_error *err)
{
    int count = MAX(0, H5Tget_nmembers(type));
    weld_put_uint(out, count);
    for (int i = 0; i < count; i++) {
        put_and_free(out, H5Tget_member_name(type, i));
        if (class == H5T_ENUM) {
            char value[MOST_ENUM_BYTES];
            if (H5Tget_size(type) > sizeof value || H5Tget_member_value(type, i, value) < 0)
                return weld_fail(err, "an enum is wider than %d bytes", MOST_ENUM_BYTES);
            weld_put_bytes(out, (struct weld_bytes){value, H5Tget_size(type)});
            continue;
        }
        weld_hid member = H5Tget_member_type(type, i);
        weld_put_uint(out, H5Tget_member_offset(type, i));
        if (!put(out, member, depth + 1, err))
            return false;
    }
    return true;
}

static bool put(GString *out, hid_t type, int depth, struct weld_error *err)
{
    H5T_class_t class = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    if (class < 0 || class > H5T_ARRAY)
        return weld_fail(err, "datatype class %d is not supported", class);
    if (depth > WELD_MAX_TYPE_DEPTH || size > WELD_MAX_ELEMENT_BYTES)
        return weld_fail(err, "the datatype is over the limit of %d levels or 1 GiB",
                         WELD_MAX_TYPE_DEPTH);
    weld_put_uint(out, class);
    weld_put_uint(out, size);
    if (class == H5T_ENUM || class == H5T_VLEN || class == H5T_ARRAY) {
        weld_hid base = H5Tget_super(type);
        if (!put(out, base, depth + 1, err))
            return false;
    }
    if (class == H5T_ENUM || class == H5T_COMPOUND)
        return put_members(out, type, class, depth, err);
    if (class == H5T_ARRAY) {
        hsize_t dims[WELD_MAX_RANK];
        int rank = MAX(0, H5Tget_array_dims2(type, dims));
        weld_put_uint(out, rank);
        weld_put_uints(out, dims, rank);
    } else if (class == H5T_STRING) {
        weld_put_uint(out, H5Tis_variable_str(type) > 0);
        weld_put_uint(out, H5Tget_cset(type));
        weld_put_uint(out, H5Tget_strpad(type));
    } else if (class == H5T_OPAQUE) {
        put_and_free(out, H5Tget_tag(type));
    } else if (class == H5T_REFERENCE) {
        weld_put_uint(out, weld_reference_kind(type));
    } else if (class != H5T_VLEN) {
        put_number(out, type, class);
    }
    return true;
}

bool weld_put_type_fields(GString *out, hid_t type, struct weld_error *err)
{
    return put(out, type, 0, err);
}

static bool get_float(struct weld_cursor *in, hid_t type, size_t size)
{
    size_t at[5];
    for (int i = 0; i < 5; i++)
        at[i] = weld_get_up_to(in, 8 * size);
    /* The fields must fit at each step, so begin wide. */
    return H5Tset_precision(type, 8 * MAX(size, 8)) >= 0 &&
           H5Tset_fields(type, at[0], at[1], at[2], at[3], at[4]) >= 0 &&
           H5Tset_ebias(type, weld_get_uint(in)) >= 0 &&
           H5Tset_norm(type, weld_get_up_to(in, H5T_NORM_NONE)) >= 0 &&
           H5Tset_inpad(type, weld_get_up_to(in, H5T_PAD_BACKGROUND)) >= 0;
}

static hid_t get_number(struct weld_cursor *in, H5T_class_t class, size_t size)
{
    H5T_order_t order = weld_get_up_to(in, H5T_ORDER_VAX);
    if (class == H5T_TIME) {
        if (size == 4)
            return H5Tcopy(order == H5T_ORDER_BE ? H5T_UNIX_D32BE : H5T_UNIX_D32LE);
        return H5Tcopy(order == H5T_ORDER_BE ? H5T_UNIX_D64BE : H5T_UNIX_D64LE);
    }
    size_t precision = weld_get_up_to(in, 8 * size);
    size_t offset = weld_get_up_to(in, 8 * size - precision);
    H5T_pad_t low = weld_get_up_to(in, H5T_PAD_BACKGROUND);
    H5T_pad_t high = weld_get_up_to(in, H5T_PAD_BACKGROUND);
    weld_hid type = H5Tcopy(class == H5T_FLOAT     ? H5T_IEEE_F64LE
                            : class == H5T_INTEGER ? H5T_STD_U8LE
                                                   : H5T_STD_B8LE);
    bool ok = size <= MOST_NUMBER_BYTES &&
              (class != H5T_INTEGER || H5Tset_sign(type, weld_get_up_to(in, H5T_SGN_2)) >= 0) &&
              (class != H5T_FLOAT || get_float(in, type, size)) &&
              H5Tset_offset(type, offset) >= 0 && H5Tset_precision(type, precision) >= 0 &&
              H5Tset_size(type, size) >= 0 && H5Tset_order(type, order) >= 0 &&
              H5Tset_pad(type, low, high) >= 0;
    return ok ? weld_hid_steal(&type) : H5I_INVALID_HID;
}

static hid_t get(struct weld_cursor *in, int depth);

static bool get_members(struct weld_cursor *in, hid_t type, H5T_class_t class, int depth)
{
    for (size_t left = weld_get_up_to(in, UINT16_MAX); left > 0; left--) {
        const char *name = weld_get_text(in);
        if (class == H5T_ENUM) {
            struct weld_bytes value = weld_get_bytes(in);
            if (value.size != H5Tget_size(type) || H5Tenum_insert(type, name, value.data) < 0)
                return false;
            continue;
        }
        size_t offset = weld_get_up_to(in, WELD_MAX_ELEMENT_BYTES);
        weld_hid member = get(in, depth + 1);
        if (member < 0 || H5Tinsert(type, name, offset, member) < 0)
            return false;
    }
    return true;
}

static hid_t get_derived(struct weld_cursor *in, H5T_class_t class, int depth)
{
    weld_hid base = get(in, depth + 1);
    if (base < 0)
        return H5I_INVALID_HID;
    if (class != H5T_ARRAY)
        return class == H5T_ENUM ? H5Tenum_create(base) : H5Tvlen_create(base);
    hsize_t dims[WELD_MAX_RANK];
    int rank = (int)weld_get_up_to(in, WELD_MAX_RANK);
    weld_get_uints(in, dims, rank);
    if (weld_product(weld_element_count(rank, dims), H5Tget_size(base)) > WELD_MAX_ELEMENT_BYTES)
        return H5I_INVALID_HID;
    return H5Tarray_create2(base, rank, dims);
}

static hid_t get_reference(struct weld_cursor *in)
{
    switch (weld_get_uint(in)) {
    case WELD_SLOT_OBJECT_REFERENCE:
        return H5Tcopy(H5T_STD_REF_OBJ);
    case WELD_SLOT_REGION_REFERENCE:
        return H5Tcopy(H5T_STD_REF_DSETREG);
    case WELD_SLOT_ANY_REFERENCE:
#if H5_VERSION_GE(1, 12, 0)
        return H5Tcopy(H5T_STD_REF);
#else
        return H5Tdecode((unsigned char[]){3, 0, 0x17, 2, 0, 0, WELD_ANY_REFERENCE_BYTES, 0, 0, 0});
#endif
    default:
        return H5I_INVALID_HID;
    }
}

static hid_t get(struct weld_cursor *in, int depth)
{
    H5T_class_t class = weld_get_up_to(in, H5T_ARRAY);
    size_t size = weld_get_up_to(in, WELD_MAX_ELEMENT_BYTES);
    if (size == 0 || depth > WELD_MAX_TYPE_DEPTH)
        return H5I_INVALID_HID;
    weld_hid type = H5I_INVALID_HID;
    bool ok = true;
    if (class == H5T_ENUM || class == H5T_VLEN || class == H5T_ARRAY) {
        type = get_derived(in, class, depth);
    } else if (class == H5T_COMPOUND) {
        type = H5Tcreate(class, size);
    } else if (class == H5T_OPAQUE) {
        type = H5Tcreate(class, size);
        ok = H5Tset_tag(type, weld_get_text(in)) >= 0;
    } else if (class == H5T_STRING) {
        type = H5Tcopy(H5T_C_S1);
        ok = H5Tset_size(type, weld_get_uint(in) ? H5T_VARIABLE : size) >= 0 &&
             H5Tset_cset(type, weld_get_up_to(in, H5T_CSET_UTF8)) >= 0 &&
             H5Tset_strpad(type, weld_get_up_to(in, H5T_STR_SPACEPAD)) >= 0;
    } else {
        type = class == H5T_REFERENCE ? get_reference(in) : get_number(in, class, size);
    }
    if (type >= 0 && (class == H5T_ENUM || class == H5T_COMPOUND))
        ok = get_members(in, type, class, depth);
    return ok && !in->bad && H5Tget_size(type) == size ? weld_hid_steal(&type) : H5I_INVALID_HID;
}

hid_t weld_get_type_fields(struct weld_cursor *in)
{
    return get(in, 0);
}
