/* Messages as bytes. */
#include "proto/wire/message.h"

enum field {
    ID = 1 << 0,
    PARENT = 1 << 1,
    OTHER = 1 << 2,
    NUMBER = 1 << 3,
    NAME = 1 << 4,
    TEXT = 1 << 5,
    TYPE = 1 << 6,
    DATASET = 1 << 7,
    ATTRIBUTE = 1 << 8,
    START = 1 << 9,
    COUNT = 1 << 10,
    PAYLOAD = 1 << 11,
    HAS_REPLY = 1 << 12,
    LEADERS = 1 << 13,
};

static const struct {
    const char *name;
    unsigned fields;
} kinds[WELD_KIND_COUNT] = {
    [WELD_OPEN] = {"open", NAME | HAS_REPLY | LEADERS},
    [WELD_START] = {"start", NUMBER | PAYLOAD | HAS_REPLY},
    [WELD_GROUP] = {"create group", ID | PARENT | NAME | NUMBER},
    [WELD_TYPE] = {"create type", ID | PARENT | NAME | NUMBER | TYPE},
    [WELD_DATASET] = {"create dataset", ID | PARENT | NAME | OTHER | DATASET | PAYLOAD},
    [WELD_FIND] = {"open object", ID | PARENT | NAME},
    [WELD_ATTRIBUTE] = {"write attribute", ID | OTHER | ATTRIBUTE},
    [WELD_DROP_ATTRIBUTE] = {"drop attribute", ID | NAME},
    [WELD_COMMENT] = {"write comment", ID | TEXT},
    [WELD_RESIZE] = {"resize", ID | COUNT},
    [WELD_CHUNK] = {"write chunk", ID | NUMBER | START | PAYLOAD},
    [WELD_BLOCK] = {"write block", ID | NUMBER | PAYLOAD},
    [WELD_VALUES] = {"write values", ID | START | COUNT | PAYLOAD},
    [WELD_LINK_HARD] = {"create link", ID | PARENT | NAME},
    [WELD_LINK_SOFT] = {"create soft link", PARENT | NAME | TEXT},
    [WELD_LINK_EXTERNAL] = {"create external link", PARENT | NAME | TEXT | PAYLOAD},
    [WELD_LINK_USER] = {"create user-defined link", PARENT | NAME | NUMBER | PAYLOAD},
    [WELD_UNLINK] = {"remove link", PARENT | NAME},
    [WELD_CLOSE] = {"close object", ID},
    [WELD_FLUSH] = {"flush", HAS_REPLY},
    [WELD_FINISH] = {"finish", HAS_REPLY},
    [WELD_JOIN] = {"join", LEADERS},
    [WELD_USER_BLOCK] = {"write user block", PAYLOAD | LEADERS},
    [WELD_UNNAMED] = {"store provenance", NUMBER | PAYLOAD | HAS_REPLY | LEADERS},
    [WELD_SEAL] = {"close", HAS_REPLY | LEADERS},
    [WELD_READ] = {"read", NUMBER | OTHER | HAS_REPLY},
    [WELD_COMMIT] = {"commit", HAS_REPLY | LEADERS},
};

const char *weld_kind_name(enum weld_kind kind)
{
    return kinds[kind].name;
}

bool weld_kind_has_reply(enum weld_kind kind)
{
    return kinds[kind].fields & HAS_REPLY;
}

bool weld_kind_is_leaders(enum weld_kind kind)
{
    return kinds[kind].fields & LEADERS;
}

void weld_put_message(GString *out, const struct weld_message *message)
{
    unsigned fields = kinds[message->kind].fields;
    weld_put_uint(out, message->kind);
    weld_put_uint(out, message->flags);
    if (fields & ID)
        weld_put_uint(out, message->id);
    if (fields & PARENT)
        weld_put_uint(out, message->parent);
    if (fields & OTHER)
        weld_put_uint(out, message->other);
    if (fields & NUMBER)
        weld_put_uint(out, message->number);
    if (fields & NAME)
        weld_put_text(out, message->name ? message->name : "");
    if (fields & TEXT)
        weld_put_text(out, message->text);
    if (fields & TYPE)
        weld_put_bytes(out, message->type->encoded);
    if (fields & DATASET)
        weld_put_dataset(out, message->dataset);
    if (fields & ATTRIBUTE)
        weld_put_attribute(out, message->attribute);
    if (fields & (START | COUNT))
        weld_put_uint(out, message->rank);
    if (fields & START)
        weld_put_uints(out, message->start, message->rank);
    if (fields & COUNT)
        weld_put_uints(out, message->count, message->rank);
    if (fields & PAYLOAD)
        weld_put_uint(out, message->payload.size);
}

bool weld_get_message(struct weld_cursor *in, struct weld_message *message,
                      struct weld_message_room *room, struct weld_error *err)
{
    *message = (struct weld_message){.kind = weld_get_up_to(in, WELD_KIND_COUNT - 1)};
    unsigned fields = kinds[message->kind].fields;
    message->flags = weld_get_uint(in);
    message->id = fields & ID ? weld_get_uint(in) : 0;
    message->parent = fields & PARENT ? weld_get_uint(in) : 0;
    message->other = fields & OTHER ? weld_get_uint(in) : 0;
    message->number = fields & NUMBER ? weld_get_uint(in) : 0;
    message->name = fields & NAME ? weld_get_text(in) : NULL;
    message->text = fields & TEXT ? weld_get_text(in) : NULL;
    if (fields & TYPE && !(message->type = weld_type_decode(weld_get_bytes(in), err)))
        return false;
    if (fields & DATASET && !weld_get_dataset(in, &room->dataset, err))
        return false;
    if (fields & ATTRIBUTE && !weld_get_attribute(in, &room->attribute, room->count, err))
        return false;
    message->dataset = fields & DATASET ? &room->dataset : NULL;
    message->attribute = fields & ATTRIBUTE ? &room->attribute : NULL;
    message->rank = fields & (START | COUNT) ? (int)weld_get_up_to(in, WELD_MAX_RANK) : 0;
    weld_get_uints(in, room->start, fields & START ? message->rank : 0);
    weld_get_uints(in, room->count, fields & COUNT ? message->rank : 0);
    message->start = room->start;
    message->count = room->count;
    message->payload.size = fields & PAYLOAD ? weld_get_uint(in) : 0;
    return !in->bad || weld_fail(err, "malformed message");
}

void weld_put_opened(GString *out, const struct weld_opened *opened)
{
    weld_put_uint(out, opened->exists);
    weld_put_uint(out, opened->size_bytes);
    weld_put_uint(out, opened->free_bytes);
}

void weld_get_opened(struct weld_cursor *in, struct weld_opened *opened)
{
    opened->exists = weld_get_uint(in);
    opened->size_bytes = weld_get_uint(in);
    opened->free_bytes = weld_get_uint(in);
}

void weld_put_format(GString *out, const struct weld_format *format)
{
    weld_put_uint(out, format->user_block_bytes);
    weld_put_uint(out, format->root_order);
    weld_put_uint(out, format->keep_free_space);
    weld_put_uints(
        out, (hsize_t[]){format->align_bytes, format->expected_bytes, format->index_width}, 3);
}

void weld_get_format(struct weld_cursor *in, struct weld_format *format)
{
    format->user_block_bytes = weld_get_up_to(in, WELD_MAX_USER_BLOCK_BYTES);
    format->root_order = weld_get_up_to(in, WELD_ALL_ORDERS);
    format->keep_free_space = weld_get_uint(in);
    format->align_bytes = weld_get_up_to(in, WELD_MAX_ALIGN_BYTES);
    format->expected_bytes = weld_get_uint(in);
    format->index_width = weld_get_up_to(in, UINT8_MAX);
}
