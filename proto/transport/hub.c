/* A job's counters and mailboxes. */
#include "proto/transport/hub.h"

struct post {
    uint64_t rank;
    GBytes *bytes;
};

struct waiter {
    int member;
    uint64_t posts;
};

struct box {
    uint64_t key, counter, collectors, collected;
    GArray *posts, *waiters;
};

struct weld_hub {
    GHashTable *boxes[2]; /* the readers', and the writers' */
    weld_hub_reply_fn *reply;
    void *context;
};

static void free_box(void *data)
{
    struct box *box = data;
    for (guint i = 0; i < box->posts->len; i++)
        g_bytes_unref(g_array_index(box->posts, struct post, i).bytes);
    g_array_unref(box->posts);
    g_array_unref(box->waiters);
    g_free(box);
}

struct weld_hub *weld_hub_open(weld_hub_reply_fn *reply, void *context)
{
    struct weld_hub *hub = g_new(struct weld_hub, 1);
    *hub = (struct weld_hub){.reply = reply, .context = context};
    for (int team = 0; team < 2; team++)
        hub->boxes[team] = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_box);
    return hub;
}

void weld_hub_close(struct weld_hub *hub)
{
    g_hash_table_unref(hub->boxes[0]);
    g_hash_table_unref(hub->boxes[1]);
    g_free(hub);
}

static gint by_rank(gconstpointer a, gconstpointer b)
{
    uint64_t left = ((const struct post *)a)->rank, right = ((const struct post *)b)->rank;
    return (left > right) - (left < right);
}

static void answer_waiters(struct weld_hub *hub, struct box *box)
{
    if (box->waiters->len == 0 ||
        g_array_index(box->waiters, struct waiter, 0).posts > box->posts->len)
        return;
    g_autoptr(GString) sizes = g_string_new(NULL);
    g_autoptr(GString) all = g_string_new(NULL);
    g_array_sort(box->posts, by_rank);
    for (guint i = 0; i < box->posts->len; i++) {
        struct weld_bytes bytes = weld_bytes_in(g_array_index(box->posts, struct post, i).bytes);
        weld_put_uint(sizes, bytes.size);
        weld_put_raw(all, bytes);
    }
    for (guint i = 0; i < box->waiters->len; i++, box->collected++)
        hub->reply(hub->context, g_array_index(box->waiters, struct waiter, i).member, sizes,
                   weld_bytes_of(all));
    g_array_set_size(box->waiters, 0);
}

bool weld_hub_handle(struct weld_hub *hub, int member, const struct weld_frame *frame)
{
    if (frame->type != WELD_FRAME_ADD && frame->type != WELD_FRAME_POST &&
        frame->type != WELD_FRAME_COLLECT)
        return false;
    struct weld_cursor in = weld_cursor_on(frame->head);
    GHashTable *boxes = hub->boxes[weld_get_up_to(&in, 1)];
    uint64_t key = weld_get_uint(&in), number = weld_get_uint(&in);
    struct box *box = g_hash_table_lookup(boxes, &key);
    if (!box) {
        box = g_new(struct box, 1);
        *box = (struct box){.key = key,
                            .posts = g_array_new(false, false, sizeof(struct post)),
                            .waiters = g_array_new(false, false, sizeof(struct waiter))};
        g_hash_table_add(boxes, box);
    }
    if (frame->type == WELD_FRAME_ADD) {
        g_autoptr(GString) before = g_string_new(NULL);
        weld_put_uint(before, box->counter);
        box->counter += number;
        hub->reply(hub->context, member, before, (struct weld_bytes){0});
    } else if (frame->type == WELD_FRAME_POST) {
        g_array_append_vals(
            box->posts,
            &(struct post){number, g_bytes_new(frame->payload.data, frame->payload.size)}, 1);
    } else {
        box->collectors = weld_get_uint(&in);
        g_array_append_vals(box->waiters, &(struct waiter){member, number}, 1);
    }
    answer_waiters(hub, box);
    if (box->collectors && box->collected == box->collectors)
        g_hash_table_remove(boxes, &key);
    return true;
}
