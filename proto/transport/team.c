/* A member's side of the hub. */
#include "proto/transport/team.h"
#include "proto/base/activity.h"

enum { TICK_NS = 100000000 };

static bool tell(struct weld_team *team, enum weld_frame_type type, uint64_t key, uint64_t number,
                 uint64_t other, struct weld_bytes payload, struct weld_error *err)
{
    g_autoptr(GString) head = g_string_new(NULL);
    weld_put_uints(head, (hsize_t[]){team->of_writers, key, number, other}, 4);
    return weld_channel_send_parts(team->hub, type, head, payload, (struct weld_bytes){0}) ||
           weld_fail_lost(err, "the job was ended");
}

static bool await_reply(struct weld_team *team, struct weld_frame *reply, struct weld_error *err)
{
    uint64_t started_ns = weld_now_ns();
    bool ok = weld_channel_receive(team->hub, reply);
    team->counters.reader_idle_ns += team->of_writers ? 0 : weld_now_ns() - started_ns;
    if (ok && reply->type == WELD_FRAME_FAILURE) {
        weld_get_failure(reply, err);
        return false;
    }
    return ok || weld_fail_lost(err, "the job was ended");
}

bool weld_team_add(struct weld_team *team, uint64_t counter, uint64_t amount, uint64_t *before,
                   struct weld_error *err)
{
    if (counter == 0 && (team->size == 1 || team->first_counter)) {
        *before =
            team->first_counter ? atomic_fetch_add(team->first_counter, amount) : team->own_counter;
        team->own_counter += amount;
        return true;
    }
    g_auto(weld_frame) reply = {0};
    if (!tell(team, WELD_FRAME_ADD, counter, amount, 0, (struct weld_bytes){0}, err) ||
        !await_reply(team, &reply, err))
        return false;
    struct weld_cursor in = weld_cursor_on(reply.head);
    *before = weld_get_uint(&in);
    return true;
}

bool weld_team_post(struct weld_team *team, uint64_t box, struct weld_bytes bytes,
                    struct weld_error *err)
{
    return tell(team, WELD_FRAME_POST, box, team->rank, 0, bytes, err);
}

static GPtrArray *new_posts(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

GPtrArray *weld_team_collect(struct weld_team *team, uint64_t box, int posts, int collectors,
                             struct weld_error *err)
{
    g_auto(weld_frame) reply = {0};
    if (!tell(team, WELD_FRAME_COLLECT, box, posts, collectors, (struct weld_bytes){0}, err) ||
        !await_reply(team, &reply, err))
        return NULL;
    g_autoptr(GBytes) all =
        g_bytes_new_take(g_steal_pointer(&reply.memory), reply.head.size + reply.payload.size);
    GPtrArray *result = new_posts();
    size_t at = reply.head.size;
    for (struct weld_cursor sizes = weld_cursor_on(reply.head); weld_cursor_more(&sizes);) {
        size_t size = weld_get_uint(&sizes);
        g_ptr_array_add(result, g_bytes_new_from_bytes(all, at, size));
        at += size;
    }
    return result;
}

static GPtrArray *exchange(struct weld_team *team, struct weld_bytes mine, int collectors,
                           struct weld_error *err)
{
    if (team->size == 1) {
        GPtrArray *own = new_posts();
        g_ptr_array_add(own, g_bytes_new(mine.data, mine.size));
        return own;
    }
    uint64_t box = WELD_FIRST_ROUND_KEY + team->round++;
    if (!weld_team_post(team, box, mine, err))
        return NULL;
    return team->rank < collectors ? weld_team_collect(team, box, team->size, collectors, err)
                                   : new_posts();
}

GPtrArray *weld_team_share(struct weld_team *team, struct weld_bytes mine, struct weld_error *err)
{
    return exchange(team, mine, team->size, err);
}

GPtrArray *weld_team_gather(struct weld_team *team, struct weld_bytes mine, struct weld_error *err)
{
    return exchange(team, mine, 1, err);
}

bool weld_team_barrier(struct weld_team *team, struct weld_error *err)
{
    g_autoptr(GPtrArray) all = weld_team_share(team, (struct weld_bytes){0}, err);
    return all != NULL;
}

bool weld_team_run(struct weld_team *team, size_t count, weld_task_fn *run, void *context,
                   struct weld_error *err)
{
    uint64_t counter = WELD_FIRST_ROUND_KEY + team->round++;
    for (uint64_t task = 0; task < count;) {
        uint64_t taken = team->size == 1 ? count : 1 + (count - task) / (8 * team->size);
        if (team->size > 1 && !weld_team_add(team, counter, taken, &task, err))
            return false;
        for (uint64_t end = MIN(count, task + taken); task < end; task++) {
            if (!run(context, task, err))
                return false;
            weld_team_tick(team);
        }
    }
    return true;
}

void weld_put_tick(GString *out, const char *state, const struct weld_counters *counters)
{
    weld_put_text(out, state ? state : "");
    weld_put_counters(out, counters);
}

void weld_team_tick(struct weld_team *team)
{
    weld_activity_step();
    uint64_t now_ns = weld_now_ns();
    if (now_ns < team->next_tick_ns || !team->hub)
        return;
    team->next_tick_ns = now_ns + TICK_NS;
    g_autoptr(GString) head = g_string_new(NULL);
    weld_put_tick(head, team->state, &team->counters);
    weld_channel_send(team->hub, WELD_FRAME_TICK, head);
}

void weld_team_state(struct weld_team *team, const char *state)
{
    team->state = state;
    team->next_tick_ns = 0;
    weld_team_tick(team);
}

bool weld_team_hold_signals(struct weld_team *team, struct weld_error *err)
{
    g_auto(weld_frame) reply = {0};
    return !team->hub ||
           (tell(team, WELD_FRAME_HOLD_SIGNALS, 0, 0, 0, (struct weld_bytes){0}, err) &&
            await_reply(team, &reply, err));
}
