/* Elements of any type, in two forms.
 *
 * Live: HDF5's memory layout, except that each reference's slot starts with a pointer to a
 * weld_reference, or NULL. Live elements move with memcpy; what they point to is in an arena.
 * Encoded: bytes that hold no pointer. Equal values give equal bytes, and runs can be joined end to
 * end. For a plain type both forms are just the stored bytes. */
#ifndef WELD_VALUES_H
#define WELD_VALUES_H

#include "proto/base/arena.h"
#include "proto/data/type.h"

struct weld_reference {
    const char *path;         /* absolute, in the output */
    const char *attribute;    /* or NULL */
    struct weld_bytes region; /* see selection.h; empty for the whole object */
    struct weld_bytes
        draft; /* on HDF5 1.10: a draft reference's kind, and what follows its address */
};

void weld_values_encode(GString *out, const struct weld_type *type, const void *live, size_t count);

/* Takes any bytes safely. The result is in ARENA, and may point into ENCODED. NULL on failure. */
void *weld_values_decode(const struct weld_type *type, struct weld_bytes encoded, size_t count,
                         struct weld_arena *arena, struct weld_error *err);

/* The encoded form, in ARENA. */
struct weld_bytes weld_values_kept(struct weld_arena *arena, const struct weld_type *type,
                                   const void *live, size_t count);

/* SLOT may be unaligned. */
const char *weld_string_at(const void *slot);
hvl_t weld_sequence_at(const void *slot);
const struct weld_reference *weld_reference_at(const void *slot);
void weld_reference_store(void *slot, const struct weld_reference *reference);

/* Calls VISIT on each reference's slot, at any depth: to turn HDF5's form into the live one, or
 * back. */
typedef bool weld_slot_fn(void *context, enum weld_slot_kind kind, void *slot,
                          struct weld_error *err);
bool weld_values_each_reference(const struct weld_type *type, void *elements, size_t count,
                                weld_slot_fn *visit, void *context, struct weld_error *err);

/* Frees what HDF5 allocated for elements that it read with its default allocator. */
void weld_values_reclaim(const struct weld_type *type, void *elements, size_t count);

#endif
