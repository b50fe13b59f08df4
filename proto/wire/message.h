/* All that a reader can ask of a writer. docs/protocol.md tells the same for people.
 *
 * Readers name objects by ids that are unique in the job. An id is live from the message that
 * makes or finds it until WELD_CLOSE; with WELD_KEEP it stays usable by its writer until the end,
 * and by the first writer after WELD_JOIN. An object made with parent WELD_NO_ID has no name until
 * WELD_LINK_HARD gives it one. Only the leader, reader 0, may send the kinds marked (L). It is
 * always served by the first writer. */
#ifndef WELD_MESSAGE_H
#define WELD_MESSAGE_H

#include "proto/data/attribute.h"
#include "proto/data/dataset.h"

enum { WELD_PROTOCOL_VERSION = 1 };
enum { WELD_NO_ID = 0, WELD_ROOT_ID = 1 };

enum weld_kind {
    /* (L) Claims the output `name`: waits its turn, finishes a commit that was cut short, refuses
     * what exists without WELD_FORCE or WELD_APPEND. WELD_LOOK only reads: no file is made and
     * what exists is not refused. Reply: weld_opened. */
    WELD_OPEN,
    /* Begins writing; the leader's comes first. payload: weld_format. The leader's, with
     * WELD_IN_PLACE, adds to the old output; without, a new file will replace it. It is refused if
     * the disk lacks `number` bytes. Other readers repeat it. Reply: empty. */
    WELD_START,
    /* id, parent, name; number: weld_order flags. */
    WELD_GROUP,
    /* A committed type: id, parent, name, type; number: weld_order flags. */
    WELD_TYPE,
    /* id, parent, name, dataset; other: id of its committed type, or none; payload: its mappings,
     * if virtual. WELD_SHARED says that other readers will send WELD_CHUNK or WELD_BLOCK for it,
     * with that flag. WELD_EMPTY says that it needs no room for attributes. */
    WELD_DATASET,
    /* Gives id to the existing object `name` in parent. Follows no external link. */
    WELD_FIND,
    /* id, attribute; other: id of its committed type, or none. WELD_EMPTY creates it without a
     * value, to hold its place; WELD_EXISTING writes that value; WELD_REPLACE first drops one of
     * that name, if there is one. References resolve as for WELD_VALUES. */
    WELD_ATTRIBUTE,
    WELD_DROP_ATTRIBUTE, /* id, name */
    WELD_COMMENT,        /* id, text */
    WELD_RESIZE,         /* id, rank, count */
    /* A stored chunk: id, rank, start (in elements), number (the filter mask), payload. It may
     * replace one. A writer that did not make the dataset stores the bytes in its own extents,
     * and the first writer enters them in the index at WELD_JOIN. */
    WELD_CHUNK,
    /* Part of a contiguous or compact dataset of plain type, one run in row-major order:
     * id, number (the run's offset in bytes), payload. Nothing is filled first, so a new dataset
     * gets all of its blocks or none. */
    WELD_BLOCK,
    /* A box through H5Dwrite: id, rank, start, count, payload (encoded values). References are
     * paths from the root, so they come last. */
    WELD_VALUES,
    WELD_LINK_HARD,     /* parent, name; id: the target */
    WELD_LINK_SOFT,     /* parent, name, text */
    WELD_LINK_EXTERNAL, /* parent, name, text (the file), payload (the object's path, with its NUL)
                         */
    WELD_LINK_USER,     /* parent, name, number (the class), payload */
    WELD_UNLINK,        /* parent, name */
    WELD_CLOSE,         /* id; WELD_KEEP */
    /* Reply, empty, once all that this reader sent has been applied. */
    WELD_FLUSH,
    /* From each reader but the leader: it will write no more. A further writer whose readers have
     * all finished closes, syncs and hands its objects to the first. Reply: counters, which only
     * the last reader of a further writer gets filled in. */
    WELD_FINISH,
    /* (L) After every WELD_FINISH was answered: takes over the further writers' objects. */
    WELD_JOIN,
    /* (L) payload, and zeros after it. */
    WELD_USER_BLOCK,
    /* (L) Stores payload as an unnamed 1-D dataset of bytes, in place of the one at address
       `number`, if that is not 0. Reply: its address, a uint. */
    WELD_UNNAMED,
    /* (L) Closes the file in HDF5. The result can now be read, but is not yet committed. Reply: its
     * size, a uint. */
    WELD_SEAL,
    /* `other` bytes at offset `number` of the old output, or with WELD_SEALED of the result. Any
     * reader may ask, once the leader's WELD_OPEN or WELD_SEAL was answered. Reply: the bytes,
     * fewer at the end of the file. */
    WELD_READ,
    /* (L) Reply, once the result is on disk under its name: counters. A writer that is closed, or
     * loses a reader, before this leaves the output as it was. */
    WELD_COMMIT,
    WELD_KIND_COUNT
};

enum weld_flag {
    WELD_FORCE = 1 << 0,
    WELD_APPEND = 1 << 1,
    WELD_LOOK = 1 << 2,
    WELD_IN_PLACE = 1 << 3,
    WELD_SHARED = 1 << 4,
    WELD_UTF8_NAME = 1 << 5, /* on any message that names a link */
    WELD_EMPTY = 1 << 6,
    WELD_EXISTING = 1 << 7,
    WELD_REPLACE = 1 << 8,
    WELD_KEEP = 1 << 9,
    WELD_SEALED = 1 << 10,
};

/* All pointers are borrowed. Fields that a kind does not use are zero. */
struct weld_message {
    enum weld_kind kind;
    uint64_t flags, id, parent, other, number;
    const char *name, *text;
    const struct weld_type *type;
    const struct weld_dataset *dataset;
    const struct weld_attribute *attribute;
    int rank;
    const hsize_t *start, *count;
    struct weld_bytes payload;
};

const char *weld_kind_name(enum weld_kind kind);
bool weld_kind_has_reply(enum weld_kind kind);
bool weld_kind_is_leaders(enum weld_kind kind);

/* Appends all but the payload's bytes, which travel beside the header. */
void weld_put_message(GString *out, const struct weld_message *message);

/* What a decoded message points into, besides the bytes that it came from. */
struct weld_message_room {
    struct weld_dataset dataset;
    struct weld_attribute attribute;
    hsize_t start[WELD_MAX_RANK], count[WELD_MAX_RANK];
};

/* Takes any bytes safely. Sets payload.size; the caller points payload.data at the bytes. */
bool weld_get_message(struct weld_cursor *in, struct weld_message *message,
                      struct weld_message_room *room, struct weld_error *err);

struct weld_opened {
    bool exists;
    uint64_t size_bytes, free_bytes;
};

/* What every writer of one file must agree on. */
struct weld_format {
    uint64_t user_block_bytes; /* 0, or a power of two from 512 */
    unsigned root_order;       /* weld_order flags */
    bool keep_free_space;      /* for an output whose chunks will be replaced; needs one writer */
    uint64_t align_bytes;      /* 0: the file system's preferred size */
    uint64_t expected_bytes;   /* a guess at the size, for choosing extents; or 0 */
    unsigned index_width; /* half the entries of a node that indexes chunks; 0: HDF5's default */
};

void weld_put_opened(GString *out, const struct weld_opened *opened);
void weld_get_opened(struct weld_cursor *in, struct weld_opened *opened);
void weld_put_format(GString *out, const struct weld_format *format);
void weld_get_format(struct weld_cursor *in, struct weld_format *format);

#endif
