/* Looks at an object's header. The layouts are those of the HDF5 File Format Specification, IV.A.
 */
#include "client/input/header.h"
#include "client/input/driver.h"
#include "proto/data/grid.h"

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
    const struct weld_raw *file;
    const char *own_prefix;
    struct weld_header *header;
    int version, blocks, chunk_rank;
    uint64_t element_bytes, chunk_element_bytes, layout,
        filter_count; /* the first is 0 without a type */
    bool has_shape, has_creation_order;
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
    return (struct weld_cursor){
        room, size, 0,
        !weld_raw_read(look->file, look->input->user_block_bytes + address, size, room, &ignored)};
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

bool weld_header_read_leaf(const struct weld_raw *file, uint64_t offset, int rank,
                           struct weld_leaf *leaf)
{
    enum { HEAD_BYTES = 24 };
    struct weld_error ignored;
    char room[WELD_MOST_LEAF_CHUNKS * (24 + 8 * WELD_MAX_RANK)];
    struct weld_cursor in = weld_cursor_on((struct weld_bytes){room + 6, 2});
    if (!weld_raw_read(file, offset, HEAD_BYTES, room, &ignored) ||
        memcmp(room, "TREE\1\0", 6) != 0 || (leaf->count = number(&in, 2)) > WELD_MOST_LEAF_CHUNKS)
        return false;
    in = weld_cursor_on((struct weld_bytes){room, leaf->count * (24 + 8 * rank)});
    in.bad = !weld_raw_read(file, offset + HEAD_BYTES, in.size, room, &ignored);
    for (size_t n = 0; n < leaf->count; n++) {
        struct weld_leaf_chunk *chunk = &leaf->chunks[n];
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
    look->layout = layout;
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
    if (layout == H5D_CHUNKED)
        look->chunk_element_bytes = number(&in, 4);
    else if (header->data_address != UINT64_MAX)
        header->stored_bytes = number(&in, 8);
    return !in.bad;
}

/* Old headers and indexes have no checksums, and H5Ocopy would copy what does not fit. */
static bool storage_fits(const struct look *look)
{
    struct weld_header *header = look->header;
    struct weld_leaf leaf;
    int rank = header->rank;
    if (look->layout == H5D_COMPACT || header->data_address == UINT64_MAX)
        return look->layout != H5D_CHUNKED || look->chunk_rank == rank;
    if (look->layout == H5D_CONTIGUOUS)
        return header->stored_bytes ==
               weld_product(weld_element_count(rank, header->dims), look->element_bytes);
    if (look->chunk_rank != rank || look->chunk_element_bytes != look->element_bytes ||
        !weld_header_read_leaf(look->file, look->input->user_block_bytes + header->data_address,
                               rank, &leaf))
        return false;
    uint64_t chunk_bytes =
        weld_product(weld_element_count(rank, header->chunk), look->element_bytes);
    for (size_t n = 0; n < leaf.count; n++) {
        const struct weld_leaf_chunk *chunk = &leaf.chunks[n];
        int order = n == 0;
        for (int i = 0; i < rank; i++) {
            if (chunk_bytes == 0 || chunk->start[i] >= header->dims[i] ||
                chunk->start[i] % header->chunk[i] != 0)
                return false;
            order = order ? order : weld_compare_numbers(&chunk->start[i], &chunk[-1].start[i]);
        }
        if (order <= 0 || !weld_stored_size_fits(look->filter_count, chunk->filter_mask,
                                                 chunk->size, chunk_bytes))
            return false;
        header->stored_bytes += chunk->size;
    }
    header->chunks = leaf.count;
    return true;
}

/* Version 1 has names, and H5Ocopy writes a broken message if one lacks its end. */
static bool filters_are_sound(struct look *look, struct weld_cursor in)
{
    uint64_t version = number(&in, 1);
    look->filter_count = number(&in, 1);
    weld_get_raw(&in, version == 1 ? 6 : 0);
    for (uint64_t i = 0; version == 1 && i < look->filter_count; i++) {
        uint64_t name_bytes = number(&in, 4) >> 16, values = number(&in, 4) >> 16;
        const char *name = weld_get_raw(&in, name_bytes).data;
        weld_get_raw(&in, 4 * (values + values % 2));
        if (in.bad || (name_bytes > 0 && name[name_bytes - 1] != '\0'))
            return false;
    }
    return true;
}

static void read_shape(struct look *look, struct weld_cursor in)
{
    enum { HAS_MAX = 1, NULL_SPACE = 2 };
    struct weld_header *header = look->header;
    uint64_t version = number(&in, 1), rank = number(&in, 1), flags = number(&in, 1);
    bool is_null = number(&in, version == 1 ? 5 : 1) == NULL_SPACE;
    header->rank = (int)MIN(rank, WELD_MAX_RANK);
    for (int i = 0; i < header->rank; i++)
        header->dims[i] = number(&in, 8);
    for (int i = 0; i < header->rank; i++)
        header->max[i] = flags & HAS_MAX ? number(&in, 8) : header->dims[i];
    look->has_shape = !in.bad && (version == 1 || version == 2) && !is_null &&
                      rank <= WELD_MAX_RANK && flags <= HAS_MAX;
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
        if (!type_in(bytes) || !weld_type_is_plain(type_in(bytes)))
            return false;
        look->element_bytes = type_in(bytes)->size;
        return true;
    case FILTERS:
        return filters_are_sound(look, in);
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
    struct look look = {
        .input = input, .file = weld_raw_of(file), .own_prefix = own_prefix, .header = header};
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
                 (look.element_bytes > 0) == header->is_dataset &&
                 header->is_dataset != header->is_group &&
                 (header->is_group || (look.has_shape && storage_fits(&look)));
    /* Version 2 has a checksum, which only HDF5 checks. */
    header->is_bare = plain && header->is_dataset && look.version == 1 && !look.has_more;
    return plain;
}
