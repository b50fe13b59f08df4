/* Datatypes, interned: two are equal exactly when their pointers are. They live as long as the
 * process and are never committed. HDF5's thread only. */
#ifndef WELD_TYPE_H
#define WELD_TYPE_H

#include "proto/base/error.h"
#include "proto/wire/pack.h"

enum weld_slot_kind {
    WELD_SLOT_STRING,
    WELD_SLOT_SEQUENCE,
    WELD_SLOT_OBJECT_REFERENCE,
    WELD_SLOT_REGION_REFERENCE,
    WELD_SLOT_ANY_REFERENCE /* H5R_ref_t, from HDF5 1.12 */
};

/* HDF5 1.10 opens such references only as drafts of 1.12 stored them, and cannot follow them. They
 * are then handled in their stored form: a kind, flags, and an address or a heap entry. */
#if H5_VERSION_GE(1, 12, 0)
enum { WELD_ANY_REFERENCE_BYTES = H5R_REF_BUF_SIZE };
#else
enum { WELD_ANY_REFERENCE_BYTES = 18, WELD_DRAFT_OBJECT = 2 };
#endif

/* COUNT places in an element, STRIDE bytes apart, whose stored bytes are file addresses. */
struct weld_slot {
    enum weld_slot_kind kind;
    size_t offset, count, stride;
    const struct weld_type *item; /* of a sequence */
};

/* Of a compound (type, offset) or an enum (value). */
struct weld_member {
    const char *name;
    const struct weld_type *type;
    size_t offset;
    const void *value;
};

struct weld_type {
    struct weld_bytes encoded;
    hid_t id; /* borrowed; also the memory type that reads it unconverted */
    H5T_class_t class;
    size_t size;
    bool has_reference;
    const struct weld_type *base; /* of an array, a sequence or an enum */
    size_t member_count;
    const struct weld_member *members;
    size_t slot_count;
    const struct weld_slot *slots;
};

/* A plain type's stored bytes mean the same in any file. */
static inline bool weld_type_is_plain(const struct weld_type *type)
{
    return type->slot_count == 0;
}

static inline bool weld_type_is_number(const struct weld_type *type)
{
    return type->class == H5T_INTEGER || type->class == H5T_FLOAT;
}

/* For a type that h5weld made itself, which cannot fail. */
const struct weld_type *weld_type_known(hid_t type);
/* NULL if there is none. */
const struct weld_member *weld_type_member(const struct weld_type *type, const char *name);

/* Both return NULL on failure. weld_type_decode takes any bytes safely. */
const struct weld_type *weld_type_of(hid_t type, struct weld_error *err);
const struct weld_type *weld_type_decode(struct weld_bytes encoded, struct weld_error *err);

/* A short name for messages, such as "int16" or "string[6]". The caller frees it. */
char *weld_type_name(const struct weld_type *type);

#endif
