/* What passes between the first writer and the further ones. */
#include "server/handover.h"
#include "server/content.h"
#include <errno.h>
#include <unistd.h>

bool weld_handover_share(struct weld_objects *objects, uint64_t id, struct weld_error *err)
{
    struct weld_store *store = &objects->driver.store;
    hsize_t storage[2];
    uint64_t address, size;
    if (!weld_content_address(objects, id, &address, &size, err))
        return false;
    if (!address || store->team->size == 1)
        return true;
    /* Its copy of a held extent would overwrite what the others put there. */
    weld_store_flush(store);
    storage[0] = address;
    storage[1] = size;
    g_autoptr(GString) post = g_string_new(NULL);
    weld_put_uints(post, storage, 2);
    return weld_team_post(store->team, WELD_BOX_FIRST_DATASET + id, weld_bytes_of(post), err);
}

bool weld_handover_park(struct weld_objects *objects, const struct weld_message *message,
                        GString *parked, struct weld_error *err)
{
    struct weld_store *store = &objects->driver.store;
    uint64_t address;
    if (message->kind == WELD_BLOCK) {
        g_autoptr(GPtrArray) post =
            weld_team_collect(store->team, WELD_BOX_FIRST_DATASET + message->id, 1, 0, err);
        if (!post)
            return false;
        struct weld_cursor in = weld_cursor_on(weld_bytes_in(post->pdata[0]));
        address = weld_get_uint(&in) + message->number;
        uint64_t size = weld_get_uint(&in);
        if (message->number > size || message->payload.size > size - message->number)
            return weld_fail(err, "a block does not fit its dataset");
    } else {
        address = weld_store_allocate(store, WELD_RAW_DATA, message->payload.size);
        weld_put_message(parked, message);
        weld_put_uint(parked, address);
    }
    weld_store_write(store, message->payload.data, message->payload.size, address);
    return true;
}

bool weld_handover_give(struct weld_objects *objects, const GString *parked, bool sync,
                        struct weld_error *err)
{
    struct weld_store *store = &objects->driver.store;
    g_autoptr(GString) post = g_string_new(NULL);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    GHashTableIter each;
    struct weld_object *object;
    for (g_hash_table_iter_init(&each, objects->by_id);
         g_hash_table_iter_next(&each, NULL, (void **)&object);)
        if (object->address)
            g_ptr_array_add(kept, object);
    weld_put_uint(post, kept->len);
    for (guint i = 0; i < kept->len; i++) {
        object = kept->pdata[i];
        weld_put_uints(post, (hsize_t[]){object->id, object->address, object->unnamed}, 3);
    }
    if (!weld_objects_close(objects, false, err))
        return false;
    uint64_t started_ns = weld_now_ns();
    if (store->failure || (sync && fdatasync(store->fd) != 0 && (store->failure = errno)))
        return false;
    store->team->counters.disk_ns += weld_now_ns() - started_ns;
    weld_put_uint(post, store->end);
    weld_put_raw(post, weld_bytes_of(parked));
    return weld_team_post(store->team, WELD_BOX_HANDOVER, weld_bytes_of(post), err);
}

static bool enter_parked(struct weld_objects *objects, struct weld_cursor *in,
                         struct weld_error *err)
{
    struct weld_message chunk, last = {.flags = WELD_KEEP};
    struct weld_message_room room;
    while (weld_cursor_more(in)) {
        if (!weld_get_message(in, &chunk, &room, err) ||
            (chunk.id != last.id && !weld_apply_close(objects, &last, err)))
            return false;
        last.id = chunk.id;
        chunk.payload.data = &objects->driver.placed;
        objects->driver.placed = weld_get_uint(in);
        bool ok = weld_apply_chunk(objects, &chunk, err);
        objects->driver.placed = 0;
        if (!ok)
            return false;
    }
    return weld_apply_close(objects, &last, err);
}

bool weld_handover_take(struct weld_objects *objects, struct weld_error *err)
{
    struct weld_store *store = &objects->driver.store;
    if (store->team->size == 1)
        return true;
    g_autoptr(GPtrArray) posts =
        weld_team_collect(store->team, WELD_BOX_HANDOVER, store->team->size - 1, 1, err);
    for (guint i = 0; posts && i < posts->len; i++) {
        struct weld_cursor in = weld_cursor_on(weld_bytes_in(posts->pdata[i]));
        for (size_t left = weld_get_count(&in); left > 0; left--) {
            struct weld_object *object = weld_objects_add(objects, weld_get_uint(&in), 0, err);
            if (!object)
                return false;
            object->address = weld_get_uint(&in);
            object->unnamed = weld_get_uint(&in);
        }
        uint64_t end = weld_get_uint(&in);
        store->end = MAX(store->end, end);
        if (!enter_parked(objects, &in, err))
            return false;
    }
    store->alone = true;
    return posts != NULL;
}
