/* Fields as a flat run of msgpack scalars. There are no arrays or maps, so a declared count can
 * never make the decoder allocate. */
#ifndef WELD_PACK_H
#define WELD_PACK_H

#include "proto/base/arena.h"
#include "proto/base/hdf5.h"
#include <glib.h>
#include <stdint.h>

/* Borrowed bytes. */
struct weld_bytes {
    const void *data;
    size_t size;
};

struct weld_bytes weld_bytes_of(const GString *buffer);
struct weld_bytes weld_bytes_in(GBytes *bytes);
struct weld_bytes weld_bytes_kept(struct weld_arena *arena, struct weld_bytes bytes);
bool weld_bytes_equal(struct weld_bytes a, struct weld_bytes b);
/* For a GHashTable whose keys are `struct weld_bytes *`. */
guint weld_bytes_key_hash(gconstpointer key);
gboolean weld_bytes_key_equal(gconstpointer a, gconstpointer b);

void weld_put_uint(GString *out, uint64_t value);
void weld_put_uints(GString *out, const hsize_t *values, int count);
void weld_put_bytes(GString *out, struct weld_bytes bytes); /* under 4 GiB */
void weld_put_text(GString *out, const char *text);         /* may be NULL */
void weld_put_raw(GString *out, struct weld_bytes bytes);   /* bytes of a size both sides know */

/* A wrong or missing field sets `bad`, and it and all later fields read as 0, empty or "".
 * So read all the fields, then test `bad` once. Results point into `data`. */
struct weld_cursor {
    const char *data;
    size_t size, at;
    bool bad;
};

struct weld_cursor weld_cursor_on(struct weld_bytes bytes);
bool weld_cursor_more(const struct weld_cursor *in); /* not bad, and not at the end */
uint64_t weld_get_uint(struct weld_cursor *in);
uint64_t weld_get_up_to(struct weld_cursor *in, uint64_t most);
/* A count of items that follow, each of at least one byte. */
size_t weld_get_count(struct weld_cursor *in);
void weld_get_uints(struct weld_cursor *in, hsize_t *values, int count);
struct weld_bytes weld_get_bytes(struct weld_cursor *in);
struct weld_bytes weld_get_raw(struct weld_cursor *in, size_t size);
const char *weld_get_text(struct weld_cursor *in); /* never NULL */
const char *weld_get_text_or_null(struct weld_cursor *in);

#endif
