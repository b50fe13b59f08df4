/* Looks at an object's header. The layouts are those of the HDF5 File Format Specification, IV.A.
 */
#include "client/input/header.h"
#include "client/input/driver.h"

enum message {
    NIL = 0x00,
    DATASPACE = 0x01,
    LINK_INFO = 0x02,
    DATATYPE = 0x03,
    OLD_FILL = 0x04,
    FILL = 0x05,
    LINK = 0x06,
    LAYOUT = 0x08,
    GROUP_INFO = 0x0a,
    FILTERS = 0x0b,
    ATTRIBUTE = 0x0c,
    COMMENT = 0x0d,
    OLD_TIME = 0x0e,
    CONTINUATION = 0x10,
    SYMBOL_TABLE = 0x11,
    TIME = 0x12,
    ATTRIBUTE_INFO = 0x15,
};

enum { SHARED_FLAG = 2, MOST_BLOCK_BYTES = 1 << 20, MOST_BLOCKS = 64, CHECKSUM_BYTES = 4 };

struct look {
    const struct weld_input *input;
    hid_t file;
    const char *own_prefix;
    struct weld_header *header;
    int version, blocks, chunk_rank;
    bool has_type, has_shape, has_creation_order;
    bool has_more; /* than a bare dataset has */
};

static void add_setting(struct look *look, struct weld_bytes bytes)
{
    struct weld_header *header = look->header;
    look->has_more |= bytes.size > sizeof header->settings - header->settings_bytes;
    if (!look->has_more && bytes.size > 0)
        memcpy(header->settings + header->settings_bytes, bytes.data, bytes.size);
    header->settings_bytes += look->has_more ? 0 : bytes.size;
}

static uint64_t number(struct weld_cursor *in, size_t size)
{
    uint64_t value = 0;
    struct weld_bytes bytes = weld_get_raw(in, size);
    if (bytes.data)
        memcpy(&value, bytes.data, size);
    return GUINT64_FROM_LE(value);
}

/* The cursor is bad if the bytes cannot be read. */
static struct weld_cursor bytes_at(const struct look *look, uint64_t address, size_t size,
                                   void *room)
{
    struct weld_error ignored;
    return (struct weld_cursor){room, size, 0,
                                !weld_input_read(look->file,
                                                 look->input->user_block_bytes + address, size,
                                                 room, &ignored)};
}

/* A datatype message is what H5Tencode gives, less two bytes. NULL if HDF5 cannot decode it. */
static const struct weld_type *type_in(struct weld_bytes message)
{
    static GHashTable *known;
    static struct weld_arena arena;
    known = known ? known : g_hash_table_new(weld_bytes_key_hash, weld_bytes_key_equal);
    const struct weld_type *type = message.size ? g_hash_table_lookup(known, &message) : NULL;
    if (type || message.size == 0)
        return type;
    struct weld_error ignored;
    char *encoded = weld_arena_alloc(&arena, 2 + message.size);
    encoded[0] = DATATYPE;
    message.data = memcpy(encoded + 2, message.data, message.size);
    weld_hid decoded = H5Tdecode(encoded);
    if (decoded >= 0 && (type = weld_type_of(decoded, &ignored)))
        g_hash_table_insert(known, weld_arena_copy(&arena, &message, sizeof message), (void *)type);
    return type;
}

static bool attribute_is_plain(const struct look *look, struct weld_cursor in)
{
    uint64_t version = number(&in, 1), flags = number(&in, 1), name_bytes = number(&in, 2),
             type_bytes = number(&in, 2);
    number(&in, version == 3 ? 3 : 2);
    struct weld_bytes name =
        weld_get_raw(&in, version == 1 ? (name_bytes + 7) / 8 * 8 : name_bytes);
    const struct weld_type *type = version <= 3 && (version == 1 || flags == 0)
                                       ? type_in(weld_get_raw(&in, type_bytes))
                                       : NULL;
    return type && !type->has_reference &&
           (!*look->own_prefix || name.size < strlen(look->own_prefix) ||
            memcmp(name.data, look->own_prefix, strlen(look->own_prefix)) != 0);
}

bool weld_header_read_leaf(hid_t file, uint64_t offset, int rank, struct weld_leaf *leaf)
{
    enum { HEAD_BYTES = 24 };
    struct weld_error ignored;
    char room[WELD_MOST_LEAF_CHUNKS * (24 + 8 * WELD_MAX_RANK)];
    struct weld_cursor in = weld_cursor_on((struct weld_bytes){room + 6, 2});
    if (!weld_input_read(file, offset, HEAD_BYTES, room, &ignored) ||
        memcmp(room, "TREE\1\0", 6) != 0 || (leaf->count = number(&in, 2)) > WELD_MOST_LEAF_CHUNKS)
        return false;
    in = weld_cursor_on((struct weld_bytes){room, leaf->count * (24 + 8 * rank)});
    in.bad = !weld_input_read(file, offset + HEAD_BYTES, in.size, room, &ignored);
    for (struct weld_leaf_chunk *chunk = leaf->chunks; weld_cursor_more(&in); chunk++) {
        chunk->size = number(&in, 4);
        chunk->filter_mask = number(&in, 4);
        for (int i = 0; i < rank; i++)
            chunk->start[i] = number(&in, 8);
        in.bad |= number(&in, 8) != 0; /* the axis of an element's bytes */
        chunk->address = number(&in, 8);
    }
    return !in.bad;
}

static bool layout_is_plain(struct look *look, struct weld_cursor in)
{
    struct weld_header *header = look->header;
    uint64_t version = number(&in, 1), layout = number(&in, 1);
    header->is_dataset = true;
    if (version != 3 || layout > H5D_CHUNKED || layout == H5D_COMPACT) {
        look->has_more = true;
        return version == 3 && layout == H5D_COMPACT;
    }
    add_setting(look, (struct weld_bytes){&layout, sizeof layout});
    look->chunk_rank = layout == H5D_CHUNKED ? (int)number(&in, 1) - 1 : 0;
    header->data_address = number(&in, 8);
    if (layout == H5D_CHUNKED && (look->chunk_rank < 1 || look->chunk_rank > WELD_MAX_RANK))
        return false;
    for (int i = 0; i < look->chunk_rank; i++)
        header->chunk[i] = number(&in, 4);
    if (header->data_address == UINT64_MAX)
        return !in.bad;
    if (layout == H5D_CONTIGUOUS) {
        header->stored_bytes = number(&in, 8);
        return !in.bad;
    }
    struct weld_leaf leaf;
    if (in.bad ||
        !weld_header_read_leaf(look->file, look->input->user_block_bytes + header->data_address,
                               look->chunk_rank, &leaf))
        return false;
    for (header->chunks = 0; header->chunks < leaf.count; header->chunks++)
        header->stored_bytes += leaf.chunks[header->chunks].size;
    return true;
}

static void read_shape(struct look *look, struct weld_cursor in)
{
    enum { HAS_MAX = 1 };
    struct weld_header *header = look->header;
    uint64_t version = number(&in, 1), rank = number(&in, 1), flags = number(&in, 1);
    number(&in, 5);
    header->rank = (int)MIN(rank, WELD_MAX_RANK);
    for (int i = 0; i < header->rank; i++)
        header->dims[i] = number(&in, 8);
    for (int i = 0; i < header->rank; i++)
        header->max[i] = flags & HAS_MAX ? number(&in, 8) : header->dims[i];
    look->has_shape = !in.bad && version == 1 && rank <= WELD_MAX_RANK && flags <= HAS_MAX;
}

static bool block_is_plain(struct look *look, uint64_t address, uint64_t size, bool continues);

static bool message_is_plain(struct look *look, enum message kind, struct weld_bytes bytes)
{
    struct weld_cursor in = weld_cursor_on(bytes);
    if (kind == DATATYPE || kind == OLD_FILL || kind == FILL || kind == FILTERS) {
        add_setting(look,
                    (struct weld_bytes){(uint16_t[]){kind, bytes.size}, 2 * sizeof(uint16_t)});
        add_setting(look, bytes);
    }
    look->has_more |= kind == ATTRIBUTE || kind == ATTRIBUTE_INFO || kind == COMMENT;
    switch (kind) {
    case DATASPACE:
        read_shape(look, in);
        return true;
    case DATATYPE:
        look->has_type = true;
        return type_in(bytes) && weld_type_is_plain(type_in(bytes));
    case LAYOUT:
        return layout_is_plain(look, in);
    case ATTRIBUTE:
        return attribute_is_plain(look, in);
    case ATTRIBUTE_INFO:
        /* Its version, flags and highest creation order come before the address of dense storage.
         */
        number(&in, number(&in, 2) >> 8 & 1 ? 2 : 0);
        return number(&in, 8) == UINT64_MAX;
    case CONTINUATION: {
        uint64_t address = number(&in, 8);
        return block_is_plain(look, address, number(&in, 8), true);
    }
    case LINK_INFO:
    case SYMBOL_TABLE:
        return look->header->is_group = true;
    case NIL:
    case OLD_FILL:
    case FILL:
    case LINK:
    case GROUP_INFO:
    case FILTERS:
    case COMMENT:
    case OLD_TIME:
    case TIME:
        return true;
    }
    return false;
}

static bool block_is_plain(struct look *look, uint64_t address, uint64_t size, bool continues)
{
    size_t frame = look->version == 2 && continues ? CHECKSUM_BYTES
                                                   : 0; /* a signature before, a checksum after */
    size_t head_bytes = look->version == 1 ? 8 : look->has_creation_order ? 6 : 4;
    if (size > MOST_BLOCK_BYTES || size < 2 * frame || ++look->blocks > MOST_BLOCKS)
        return false;
    g_autofree char *room = g_malloc(size + 1);
    struct weld_cursor in = bytes_at(look, address + frame, size - 2 * frame, room);
    while (!in.bad && in.size - in.at >= head_bytes) {
        uint64_t kind = number(&in, look->version == 1 ? 2 : 1), bytes = number(&in, 2),
                 flags = number(&in, 1);
        number(&in, head_bytes - (look->version == 1 ? 5 : 4));
        if (flags & SHARED_FLAG || !message_is_plain(look, kind, weld_get_raw(&in, bytes)))
            return false;
    }
    return !in.bad;
}

bool weld_header_is_plain(const struct weld_input *input, hid_t file, uint64_t address,
                          const char *own_prefix, struct weld_header *header)
{
    enum { HAS_CREATION_ORDER = 4, HAS_LIMITS = 16, HAS_TIMES = 32, OLD_PREFIX_BYTES = 16 };
    struct look look = {.input = input, .file = file, .own_prefix = own_prefix, .header = header};
    char room[36];
    struct weld_cursor in = bytes_at(&look, address, sizeof room, room);
    uint64_t size = UINT64_MAX;
    *header = (struct weld_header){0};
    if (!in.bad && memcmp(room, "OHDR\2", 5) == 0) {
        look.version = 2;
        uint64_t flags = number(&in, 6) >> 40;
        look.has_creation_order = flags & HAS_CREATION_ORDER;
        weld_get_raw(&in, (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_LIMITS ? 4 : 0));
        size = number(&in, 1 << (flags & 3));
    } else if ((number(&in, 4) & 0xff) == 1 && number(&in, 4) == 1) {
        /* Version 1, with one name. In version 2 further names are a message, which is not plain.
         */
        look.version = 1;
        size = number(&in, 4);
        in.at = OLD_PREFIX_BYTES;
    }
    bool plain = block_is_plain(&look, address + in.at, size, false) &&
                 look.has_type == header->is_dataset && header->is_dataset != header->is_group;
    /* Version 2 has a checksum, which only HDF5 checks. */
    header->is_bare = plain && header->is_dataset && look.version == 1 && look.has_shape &&
                      !look.has_more && (look.chunk_rank == 0 || look.chunk_rank == header->rank);
    return plain;
}
