/* zlib streams. */
#include "proto/codec/deflate.h"
#include <libdeflate.h>

enum { LEVELS = 10 };

struct engines {
    struct libdeflate_decompressor *decompressor;
    struct libdeflate_compressor *compressors[LEVELS];
};

static void free_engines(void *data)
{
    struct engines *engines = data;
    libdeflate_free_decompressor(engines->decompressor);
    for (int level = 0; level < LEVELS; level++)
        libdeflate_free_compressor(engines->compressors[level]);
    g_free(engines);
}

static struct engines *thread_engines(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_engines);
    struct engines *engines = g_private_get(&key);
    if (!engines) {
        engines = g_new0(struct engines, 1);
        engines->decompressor = libdeflate_alloc_decompressor();
        g_private_set(&key, engines);
    }
    return engines;
}

size_t weld_deflate_bound(size_t size)
{
    return size + size / 8 + 1024;
}

size_t weld_deflate(struct weld_bytes in, int level, size_t planes, void *out, size_t room)
{
    (void)planes;
    level = CLAMP(level, 0, LEVELS - 1);
    struct libdeflate_compressor **compressor = &thread_engines()->compressors[level];
    if (!*compressor)
        *compressor = libdeflate_alloc_compressor(level);
    return libdeflate_zlib_compress(*compressor, in.data, in.size, out, room);
}

size_t weld_inflate(struct weld_bytes in, void *out, size_t room)
{
    size_t size = 0, used;
    enum libdeflate_result result = libdeflate_zlib_decompress_ex(
        thread_engines()->decompressor, in.data, in.size, out, room, &used, &size);
    return result == LIBDEFLATE_SUCCESS ? size : 0;
}
