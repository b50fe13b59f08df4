/* Memory that is given out piece by piece and released all at once. Zero it to start. */
#ifndef WELD_ARENA_H
#define WELD_ARENA_H

#include <glib.h>

struct weld_arena {
    GSList *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned for any type. Never NULL. */
void *weld_arena_alloc(struct weld_arena *arena, size_t size);
void *weld_arena_copy(struct weld_arena *arena, const void *data, size_t size);
char *weld_arena_text(struct weld_arena *arena, const char *text);
char *weld_arena_printf(struct weld_arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Releases everything; the arena can be used again. */
void weld_arena_clear(struct weld_arena *arena);

typedef struct weld_arena weld_arena;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(weld_arena, weld_arena_clear)

#define weld_arena_new(arena, type, count) ((type *)weld_arena_alloc(arena, sizeof(type) * (count)))

#endif
