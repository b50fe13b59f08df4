/* Elements of any type, live and encoded. */
#include "proto/data/values.h"
#include "proto/data/dataset.h"
#include <string.h>

static size_t slot_bytes(enum weld_slot_kind kind)
{
    static const size_t sizes[] = {sizeof(char *), sizeof(hvl_t), sizeof(hobj_ref_t),
                                   sizeof(hdset_reg_ref_t), WELD_ANY_REFERENCE_BYTES};
    return sizes[kind];
}

const struct weld_reference *weld_reference_at(const void *slot)
{
    const struct weld_reference *reference;
    memcpy(&reference, slot, sizeof reference);
    return reference;
}

void weld_reference_store(void *slot, const struct weld_reference *reference)
{
    memcpy(slot, &reference, sizeof reference);
}

const char *weld_string_at(const void *slot)
{
    const char *text;
    memcpy(&text, slot, sizeof text);
    return text;
}

hvl_t weld_sequence_at(const void *slot)
{
    hvl_t sequence;
    memcpy(&sequence, slot, sizeof sequence);
    return sequence;
}

static void encode_slot(GString *out, const struct weld_slot *slot, const char *place)
{
    if (slot->kind == WELD_SLOT_STRING) {
        weld_put_text(out, weld_string_at(place));
    } else if (slot->kind == WELD_SLOT_SEQUENCE) {
        hvl_t sequence = weld_sequence_at(place);
        weld_put_uint(out, sequence.len);
        weld_values_encode(out, slot->item, sequence.p, sequence.len);
    } else {
        const struct weld_reference *reference = weld_reference_at(place);
        weld_put_text(out, reference ? reference->path : NULL);
        if (reference) {
            weld_put_text(out, reference->attribute);
            weld_put_bytes(out, reference->region);
            weld_put_bytes(out, reference->draft);
        }
    }
}

/* An element is its bytes, with zeros in its slots, and then what each slot holds. */
void weld_values_encode(GString *out, const struct weld_type *type, const void *live, size_t count)
{
    if (weld_type_is_plain(type)) {
        weld_put_raw(out, (struct weld_bytes){live, count * type->size});
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const char *element = (const char *)live + i * type->size;
        size_t start = out->len;
        weld_put_raw(out, (struct weld_bytes){element, type->size});
        for (const struct weld_slot *slot = type->slots; slot < type->slots + type->slot_count;
             slot++)
            for (size_t k = 0, at = slot->offset; k < slot->count; k++, at += slot->stride) {
                memset(out->str + start + at, 0, slot_bytes(slot->kind));
                encode_slot(out, slot, element + at);
            }
    }
}

static void *decode(struct weld_cursor *in, const struct weld_type *type, size_t count,
                    struct weld_arena *arena);

static void decode_slot(struct weld_cursor *in, const struct weld_slot *slot, char *place,
                        struct weld_arena *arena)
{
    memset(place, 0, slot_bytes(slot->kind));
    if (slot->kind == WELD_SLOT_SEQUENCE) {
        hvl_t sequence = {.len = weld_get_count(in)};
        sequence.p = sequence.len ? decode(in, slot->item, sequence.len, arena) : NULL;
        memcpy(place, &sequence, sizeof sequence);
        return;
    }
    const char *text = weld_get_text_or_null(in);
    if (slot->kind == WELD_SLOT_STRING) {
        memcpy(place, &text, sizeof text);
    } else if (text) {
        struct weld_reference *reference = weld_arena_new(arena, struct weld_reference, 1);
        reference->path = text;
        reference->attribute = weld_get_text_or_null(in);
        reference->region = weld_get_bytes(in);
        reference->draft = weld_get_bytes(in);
        weld_reference_store(place, reference);
    }
}

static void *decode(struct weld_cursor *in, const struct weld_type *type, size_t count,
                    struct weld_arena *arena)
{
    uint64_t bytes = weld_product(count, type->size);
    in->bad |= bytes > in->size - in->at;
    if (in->bad)
        return NULL;
    if (weld_type_is_plain(type))
        return weld_arena_copy(arena, weld_get_raw(in, bytes).data, bytes);
    char *live = weld_arena_alloc(arena, bytes);
    for (char *element = live; element < live + bytes; element += type->size) {
        struct weld_bytes fixed = weld_get_raw(in, type->size);
        if (!fixed.data)
            return NULL;
        memcpy(element, fixed.data, fixed.size);
        for (const struct weld_slot *slot = type->slots; slot < type->slots + type->slot_count;
             slot++)
            for (size_t k = 0; k < slot->count; k++)
                decode_slot(in, slot, element + slot->offset + k * slot->stride, arena);
    }
    return live;
}

void *weld_values_decode(const struct weld_type *type, struct weld_bytes encoded, size_t count,
                         struct weld_arena *arena, struct weld_error *err)
{
    struct weld_cursor in = weld_cursor_on(encoded);
    void *live = decode(&in, type, count, arena);
    if (!in.bad && in.at == in.size)
        return live;
    weld_error_set(err, WELD_CAUSE_GIVEN, "the values do not match their type and shape");
    return NULL;
}

struct weld_bytes weld_values_kept(struct weld_arena *arena, const struct weld_type *type,
                                   const void *live, size_t count)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    weld_values_encode(encoded, type, live, count);
    return weld_bytes_kept(arena, weld_bytes_of(encoded));
}

bool weld_values_each_reference(const struct weld_type *type, void *elements, size_t count,
                                weld_slot_fn *visit, void *context, struct weld_error *err)
{
    for (size_t i = 0; type->has_reference && i < count; i++)
        for (const struct weld_slot *slot = type->slots; slot < type->slots + type->slot_count;
             slot++)
            for (size_t k = 0; slot->kind != WELD_SLOT_STRING && k < slot->count; k++) {
                char *place = (char *)elements + i * type->size + slot->offset + k * slot->stride;
                bool ok = slot->kind == WELD_SLOT_SEQUENCE
                              ? weld_values_each_reference(slot->item, weld_sequence_at(place).p,
                                                           weld_sequence_at(place).len, visit,
                                                           context, err)
                              : visit(context, slot->kind, place, err);
                if (!ok)
                    return false;
            }
    return true;
}

void weld_values_reclaim(const struct weld_type *type, void *elements, size_t count)
{
    for (size_t i = 0; type->slot_count && i < count; i++)
        for (const struct weld_slot *slot = type->slots; slot < type->slots + type->slot_count;
             slot++)
            for (size_t k = 0; k < slot->count; k++) {
                char *place = (char *)elements + i * type->size + slot->offset + k * slot->stride;
                if (slot->kind == WELD_SLOT_STRING)
                    H5free_memory((char *)weld_string_at(place));
                if (slot->kind != WELD_SLOT_SEQUENCE)
                    continue;
                hvl_t sequence = weld_sequence_at(place);
                weld_values_reclaim(slot->item, sequence.p, sequence.len);
                H5free_memory(sequence.p);
            }
}
