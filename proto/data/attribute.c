/* An attribute with its value. */
#include "proto/data/attribute.h"
#include "proto/data/values.h"
#include <string.h>

const struct weld_attribute *weld_attributes_find(const struct weld_attributes *list,
                                                  const char *name)
{
    for (size_t i = 0; list && i < list->count; i++)
        if (g_str_equal(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}

bool weld_attributes_equal(const struct weld_attribute *a, const struct weld_attribute *b)
{
    return a->type == b->type && a->rank == b->rank && weld_dims_equal(a->rank, a->dims, b->dims) &&
           weld_bytes_equal(a->value, b->value);
}

size_t weld_attribute_count(const struct weld_attribute *attribute)
{
    return weld_element_count(attribute->rank, attribute->dims);
}

void *weld_attribute_live(const struct weld_attribute *attribute, struct weld_arena *arena)
{
    struct weld_error err;
    void *live = weld_values_decode(attribute->type, attribute->value,
                                    weld_attribute_count(attribute), arena, &err);
    g_assert(live);
    return live;
}

/* The result is for the caller to free. */
static void *converted(hid_t from, hid_t to, const void *numbers, size_t count)
{
    void *buffer = g_malloc0(1 + count * MAX(H5Tget_size(from), H5Tget_size(to)));
    if (count) {
        memcpy(buffer, numbers, count * H5Tget_size(from));
        H5Tconvert(from, to, count, buffer, NULL, H5P_DEFAULT);
    }
    return buffer;
}

size_t weld_attribute_numbers(const struct weld_attribute *attribute, hid_t memory_type, void *out,
                              size_t most)
{
    if (!attribute || !weld_type_is_number(attribute->type))
        return 0;
    size_t count = weld_attribute_count(attribute), wanted = MIN(count, most);
    g_autofree void *numbers =
        converted(attribute->type->id, memory_type, attribute->value.data, wanted);
    if (wanted)
        memcpy(out, numbers, wanted * H5Tget_size(memory_type));
    return count;
}

char *weld_attribute_text(const struct weld_attribute *attribute)
{
    if (!attribute || attribute->type->class != H5T_STRING || weld_attribute_count(attribute) != 1)
        return NULL;
    if (weld_type_is_plain(attribute->type)) {
        char *text = g_strndup(attribute->value.data, attribute->value.size);
        return H5Tget_strpad(attribute->type->id) == H5T_STR_SPACEPAD ? g_strchomp(text) : text;
    }
    g_auto(weld_arena) arena = {0};
    const char *text = weld_string_at(weld_attribute_live(attribute, &arena));
    return g_strdup(text ? text : "");
}

char *weld_attribute_preview(const struct weld_attribute *attribute)
{
    enum { MOST_NUMBERS = 6, MOST_CHARACTERS = 60 };
    g_autofree char *text = weld_attribute_text(attribute);
    if (text)
        return g_strdup_printf("\"%.*s%s\"", MOST_CHARACTERS, text,
                               strlen(text) > MOST_CHARACTERS ? "..." : "");
    long double numbers[MOST_NUMBERS];
    size_t count = weld_attribute_numbers(attribute, H5T_NATIVE_LDOUBLE, numbers, MOST_NUMBERS);
    if (count == 0) {
        g_autofree char *type = weld_type_name(attribute->type);
        g_autofree char *shape = weld_shape_text(attribute->rank, attribute->dims);
        return g_strdup_printf("%s %s", type, shape);
    }
    int digits = attribute->type->class == H5T_INTEGER ? 20 : attribute->type->size > 4 ? 16 : 7;
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, MOST_NUMBERS); i++)
        g_string_append_printf(list, "%s%.*Lg", i ? ", " : "", digits, numbers[i]);
    return g_string_free(g_string_append(list, count > MOST_NUMBERS ? ", ..." : ""), false);
}

struct weld_attribute *weld_attribute_from_live(struct weld_arena *arena, const char *name,
                                                const struct weld_type *type, int rank,
                                                const hsize_t *dims, const void *live)
{
    struct weld_attribute *attribute = weld_arena_new(arena, struct weld_attribute, 1);
    attribute->name = weld_arena_text(arena, name);
    attribute->type = type;
    attribute->rank = rank;
    attribute->dims = weld_arena_copy(arena, dims, MAX(rank, 0) * sizeof *dims);
    attribute->value = weld_values_kept(arena, type, live, weld_element_count(rank, dims));
    return attribute;
}

struct weld_attribute *weld_attribute_from_text(struct weld_arena *arena, const char *name,
                                                const char *text)
{
    weld_hid type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    return weld_attribute_from_live(arena, name, weld_type_known(type), 0, NULL, text);
}

struct weld_attribute *weld_attribute_from_numbers(struct weld_arena *arena, const char *name,
                                                   const struct weld_type *type, int rank,
                                                   const hsize_t *dims, hid_t memory_type,
                                                   const void *numbers)
{
    size_t count = weld_element_count(rank, dims);
    g_autofree void *live = converted(memory_type, type->id, numbers, count);
    if (type->class == H5T_INTEGER) {
        g_autofree long double *wanted = converted(memory_type, H5T_NATIVE_LDOUBLE, numbers, count);
        g_autofree long double *held = converted(type->id, H5T_NATIVE_LDOUBLE, live, count);
        for (size_t i = 0; i < count; i++)
            if (wanted[i] != held[i])
                return NULL;
    }
    return weld_attribute_from_live(arena, name, type, rank, dims, live);
}

void weld_put_attribute(GString *out, const struct weld_attribute *attribute)
{
    weld_put_text(out, attribute->name);
    weld_put_bytes(out, attribute->type->encoded);
    weld_put_uints(out,
                   (hsize_t[]){attribute->utf8_name, attribute->committed, attribute->rank + 1}, 3);
    weld_put_uints(out, attribute->dims, attribute->rank);
    weld_put_bytes(out, attribute->value);
}

bool weld_get_attribute(struct weld_cursor *in, struct weld_attribute *attribute,
                        hsize_t dims[WELD_MAX_RANK], struct weld_error *err)
{
    attribute->name = weld_get_text(in);
    if (!(attribute->type = weld_type_decode(weld_get_bytes(in), err)))
        return false;
    attribute->utf8_name = weld_get_uint(in);
    attribute->committed = weld_get_uint(in);
    attribute->rank = (int)weld_get_up_to(in, WELD_MAX_RANK + 1) - 1;
    weld_get_uints(in, dims, attribute->rank);
    attribute->dims = dims;
    attribute->value = weld_get_bytes(in);
    uint64_t bytes = weld_product(weld_attribute_count(attribute), attribute->type->size);
    return (!in->bad && bytes <= attribute->value.size) || weld_fail(err, "malformed attribute");
}
