/* Memory that is given out piece by piece and released all at once. */
#include "proto/base/arena.h"
#include <stddef.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 1000, BLOCK_BYTES = 32 << 10 };

void *weld_arena_alloc(struct weld_arena *arena, size_t size)
{
    size_t align = alignof(max_align_t);
    size = (MAX(size, 1) + align - 1) / align * align;
    if (size > arena->left) {
        /* Most arenas serve one small object, and should cost as little. */
        size_t block = arena->blocks ? BLOCK_BYTES : FIRST_BLOCK_BYTES;
        arena->blocks = g_slist_prepend(arena->blocks, g_malloc0(size > block / 4 ? size : block));
        if (size > block / 4)
            return arena->blocks->data;
        arena->next = arena->blocks->data;
        arena->left = block;
    }
    arena->left -= size;
    arena->next += size;
    return arena->next - size;
}

void *weld_arena_copy(struct weld_arena *arena, const void *data, size_t size)
{
    void *copy = weld_arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *weld_arena_text(struct weld_arena *arena, const char *text)
{
    return weld_arena_copy(arena, text, strlen(text) + 1);
}

char *weld_arena_printf(struct weld_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return weld_arena_text(arena, text);
}

void weld_arena_clear(struct weld_arena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
    *arena = (struct weld_arena){0};
}
