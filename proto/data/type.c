/* The table of interned datatypes. */
#include "proto/data/type.h"
#include "proto/data/type_fields.h"

enum { MOST_SLOTS = 1 << 16 };

static GHashTable *types;
static struct weld_arena arena;

/* Adds the slots of COUNT values of PART, end to end from OFFSET. */
static void add_slots(GArray *slots, const struct weld_type *part, size_t offset, size_t count)
{
    for (size_t i = 0; i < part->slot_count; i++) {
        struct weld_slot slot = part->slots[i];
        slot.offset += offset;
        size_t copies = slot.count == 1 ? 1 : count;
        if (slot.count == 1) {
            slot.count = count;
            slot.stride = part->size;
        }
        for (; copies > 0 && slots->len <= MOST_SLOTS; copies--, slot.offset += part->size)
            g_array_append_val(slots, slot);
    }
}

static bool find_members(struct weld_type *type, GArray *slots, struct weld_error *err)
{
    type->member_count = MAX(0, H5Tget_nmembers(type->id));
    struct weld_member *members = weld_arena_new(&arena, struct weld_member, type->member_count);
    type->members = members;
    for (unsigned i = 0; i < type->member_count; i++) {
        char *name = H5Tget_member_name(type->id, i);
        members[i].name = weld_arena_text(&arena, name);
        H5free_memory(name);
        if (type->class == H5T_ENUM) {
            void *value = weld_arena_alloc(&arena, type->size);
            H5Tget_member_value(type->id, i, value);
            members[i].value = value;
            continue;
        }
        weld_hid member = H5Tget_member_type(type->id, i);
        if (!(members[i].type = weld_type_of(member, err)))
            return false;
        members[i].offset = H5Tget_member_offset(type->id, i);
        type->has_reference |= members[i].type->has_reference;
        add_slots(slots, members[i].type, members[i].offset, 1);
    }
    return true;
}

static bool find_parts(struct weld_type *type, struct weld_error *err)
{
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct weld_slot));
    struct weld_slot own = {.count = 1, .stride = type->size};
    if (type->class == H5T_ENUM || type->class == H5T_VLEN || type->class == H5T_ARRAY) {
        weld_hid base = H5Tget_super(type->id);
        if (!(type->base = weld_type_of(base, err)))
            return false;
        type->has_reference = type->base->has_reference;
        own.item = type->base;
        own.kind = WELD_SLOT_SEQUENCE;
        if (type->class == H5T_ARRAY)
            add_slots(slots, type->base, 0, type->size / type->base->size);
    }
    if ((type->class == H5T_ENUM || type->class == H5T_COMPOUND) && !find_members(type, slots, err))
        return false;
    if (type->class == H5T_REFERENCE) {
        own.kind = weld_reference_kind(type->id);
        type->has_reference = true;
    }
    if (type->class == H5T_VLEN || type->class == H5T_REFERENCE ||
        (type->class == H5T_STRING && H5Tis_variable_str(type->id) > 0))
        g_array_append_val(slots, own);
    type->slot_count = slots->len;
    type->slots = weld_arena_copy(&arena, slots->data, slots->len * sizeof own);
    return slots->len <= MOST_SLOTS ||
           weld_fail(err, "the datatype has over %d parts of variable length", MOST_SLOTS);
}

const struct weld_type *weld_type_decode(struct weld_bytes encoded, struct weld_error *err)
{
    if (!types)
        types = g_hash_table_new(weld_bytes_key_hash, weld_bytes_key_equal);
    struct weld_type *type = g_hash_table_lookup(types, &encoded);
    if (type)
        return type;

    struct weld_cursor in = weld_cursor_on(encoded);
    weld_hid id = weld_get_type_fields(&in);
    g_autoptr(GString) again = g_string_new(NULL);
    if (id < 0 || !weld_put_type_fields(again, id, err) ||
        !weld_bytes_equal(weld_bytes_of(again), encoded)) {
        weld_error_set(err, WELD_CAUSE_GIVEN, "the datatype is not one that this HDF5 can create");
        return NULL;
    }
    type = weld_arena_new(&arena, struct weld_type, 1);
    *type = (struct weld_type){.encoded = weld_bytes_kept(&arena, encoded),
                               .id = id,
                               .class = H5Tget_class(id),
                               .size = H5Tget_size(id)};
    if (!find_parts(type, err))
        return NULL;
    weld_hid_steal(&id);
    g_hash_table_add(types, type);
    return type;
}

const struct weld_type *weld_type_of(hid_t type, struct weld_error *err)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    if (!weld_put_type_fields(encoded, type, err))
        return NULL;
    return weld_type_decode(weld_bytes_of(encoded), err);
}

const struct weld_type *weld_type_known(hid_t type)
{
    struct weld_error err;
    const struct weld_type *known = weld_type_of(type, &err);
    g_assert(known);
    return known;
}

const struct weld_member *weld_type_member(const struct weld_type *type, const char *name)
{
    for (size_t i = 0; i < type->member_count; i++)
        if (g_str_equal(type->members[i].name, name))
            return &type->members[i];
    return NULL;
}

char *weld_type_name(const struct weld_type *type)
{
    static const char *const classes[] = {"int",      "float",  "time",     "string",
                                          "bitfield", "opaque", "compound", "reference",
                                          "enum",     "vlen",   "array"};
    if (weld_type_is_number(type))
        return g_strdup_printf(
            "%s%s%s%zu", H5Tget_order(type->id) == H5T_ORDER_BE ? "big-endian " : "",
            type->class == H5T_INTEGER && H5Tget_sign(type->id) == H5T_SGN_NONE ? "u" : "",
            classes[type->class], 8 * type->size);
    if (type->class == H5T_STRING && weld_type_is_plain(type))
        return g_strdup_printf("string[%zu]", type->size);
    return g_strdup(classes[type->class]);
}
