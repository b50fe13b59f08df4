/* Fields as a flat run of msgpack scalars. */
#include "proto/wire/pack.h"
#include <msgpack.h>
#include <string.h>
#include <xxhash.h>

struct weld_bytes weld_bytes_of(const GString *buffer)
{
    return (struct weld_bytes){buffer->str, buffer->len};
}

struct weld_bytes weld_bytes_in(GBytes *bytes)
{
    struct weld_bytes result;
    result.data = g_bytes_get_data(bytes, &result.size);
    return result;
}

struct weld_bytes weld_bytes_kept(struct weld_arena *arena, struct weld_bytes bytes)
{
    return (struct weld_bytes){weld_arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

bool weld_bytes_equal(struct weld_bytes a, struct weld_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

guint weld_bytes_key_hash(gconstpointer key)
{
    const struct weld_bytes *bytes = key;
    return (guint)XXH3_64bits(bytes->data, bytes->size);
}

gboolean weld_bytes_key_equal(gconstpointer a, gconstpointer b)
{
    return weld_bytes_equal(*(const struct weld_bytes *)a, *(const struct weld_bytes *)b);
}

static int append(void *out, const char *bytes, size_t size)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void weld_put_uint(GString *out, uint64_t value)
{
    msgpack_pack_uint64(&(msgpack_packer){out, append}, value);
}

void weld_put_uints(GString *out, const hsize_t *values, int count)
{
    for (int i = 0; i < count; i++)
        weld_put_uint(out, values[i]);
}

void weld_put_bytes(GString *out, struct weld_bytes bytes)
{
    g_assert(bytes.size <= UINT32_MAX);
    msgpack_pack_bin_with_body(&(msgpack_packer){out, append}, bytes.data, bytes.size);
}

void weld_put_text(GString *out, const char *text)
{
    weld_put_bytes(out, (struct weld_bytes){text, text ? strlen(text) + 1 : 0});
}

void weld_put_raw(GString *out, struct weld_bytes bytes)
{
    append(out, bytes.data, bytes.size);
}

struct weld_cursor weld_cursor_on(struct weld_bytes bytes)
{
    return (struct weld_cursor){.data = bytes.data, .size = bytes.size};
}

bool weld_cursor_more(const struct weld_cursor *in)
{
    return !in->bad && in->at < in->size;
}

static bool next(struct weld_cursor *in, msgpack_object_type type, msgpack_object *field)
{
    /* Only arrays and maps allocate from a zone, and their first bytes are refused here. */
    static msgpack_zone unused;
    unsigned char first = weld_cursor_more(in) ? (unsigned char)in->data[in->at] : 0x80;
    in->bad = (first >= 0x80 && first <= 0x9f) || (first >= 0xdc && first <= 0xdf) ||
              msgpack_unpack(in->data, in->size, &in->at, &unused, field) <= 0 ||
              field->type != type;
    return !in->bad;
}

uint64_t weld_get_uint(struct weld_cursor *in)
{
    msgpack_object field;
    return next(in, MSGPACK_OBJECT_POSITIVE_INTEGER, &field) ? field.via.u64 : 0;
}

uint64_t weld_get_up_to(struct weld_cursor *in, uint64_t most)
{
    uint64_t value = weld_get_uint(in);
    in->bad |= value > most;
    return in->bad ? 0 : value;
}

size_t weld_get_count(struct weld_cursor *in)
{
    return weld_get_up_to(in, in->size - in->at);
}

void weld_get_uints(struct weld_cursor *in, hsize_t *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = weld_get_uint(in);
}

struct weld_bytes weld_get_bytes(struct weld_cursor *in)
{
    msgpack_object field;
    if (!next(in, MSGPACK_OBJECT_BIN, &field))
        return (struct weld_bytes){0};
    return (struct weld_bytes){field.via.bin.ptr, field.via.bin.size};
}

struct weld_bytes weld_get_raw(struct weld_cursor *in, size_t size)
{
    in->bad |= size > in->size - in->at;
    if (in->bad || size == 0)
        return (struct weld_bytes){0};
    in->at += size;
    return (struct weld_bytes){in->data + in->at - size, size};
}

const char *weld_get_text_or_null(struct weld_cursor *in)
{
    struct weld_bytes bytes = weld_get_bytes(in);
    if (bytes.size == 0)
        return NULL;
    in->bad |= strnlen(bytes.data, bytes.size) != bytes.size - 1;
    return in->bad ? NULL : bytes.data;
}

const char *weld_get_text(struct weld_cursor *in)
{
    const char *text = weld_get_text_or_null(in);
    in->bad |= !text;
    return text ? text : "";
}
