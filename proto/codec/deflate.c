/* zlib streams. */
#include "proto/codec/deflate.h"
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <string.h>

enum { LEVELS = 10, LAST_FAST_LEVEL = 4, SMALLEST_PLANE_BYTES = 4096 };

static const unsigned char zlib_header[] = {0x78, 0x5e};

struct engines {
    struct isal_zstream *stream; /* followed by its working memory */
    struct libdeflate_decompressor *decompressor;
    struct libdeflate_compressor *compressors[LEVELS];
};

static void free_engines(void *data)
{
    struct engines *engines = data;
    libdeflate_free_decompressor(engines->decompressor);
    for (int level = 0; level < LEVELS; level++)
        libdeflate_free_compressor(engines->compressors[level]);
    g_free(engines->stream);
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

/* Each plane gets Huffman codes of its own. That brings ISA-L within a few percent of the size that
 * zlib's low levels reach, at several times libdeflate's speed. */
static size_t deflate_planes(struct weld_bytes in, size_t planes, unsigned char *out, size_t room)
{
    struct engines *engines = thread_engines();
    if (!engines->stream)
        engines->stream = g_malloc(sizeof *engines->stream + ISAL_DEF_LVL2_DEFAULT);
    struct isal_zstream *stream = engines->stream;
    size_t size = sizeof zlib_header, plane_bytes = in.size / planes;
    memcpy(out, zlib_header, sizeof zlib_header);
    for (size_t plane = 0; plane < planes; plane++) {
        bool last = plane + 1 == planes;
        isal_deflate_stateless_init(stream);
        stream->level = 2;
        stream->level_buf = (uint8_t *)(stream + 1);
        stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
        stream->next_in = (uint8_t *)in.data + plane * plane_bytes;
        stream->avail_in = last ? in.size - plane * plane_bytes : plane_bytes;
        stream->next_out = out + size;
        stream->avail_out = room - size - sizeof(uint32_t);
        stream->end_of_stream = last;
        stream->flush = last ? NO_FLUSH : FULL_FLUSH;
        if (isal_deflate_stateless(stream) != COMP_OK)
            return 0;
        size += stream->total_out;
    }
    uint32_t checksum = GUINT32_TO_BE(libdeflate_adler32(1, in.data, in.size));
    memcpy(out + size, &checksum, sizeof checksum);
    return size + sizeof checksum;
}

size_t weld_deflate(struct weld_bytes in, int level, size_t planes, void *out, size_t room)
{
    level = CLAMP(level, 0, LEVELS - 1);
    if (level > 0 && level <= LAST_FAST_LEVEL && in.size / planes >= SMALLEST_PLANE_BYTES &&
        room < UINT32_MAX)
        return deflate_planes(in, planes, out, room);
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
