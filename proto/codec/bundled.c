/* Filters that work without their plugins. */
#include "proto/codec/bundled.h"
#include "proto/base/limits.h"
#include "proto/data/pipeline.h"
#include <errno.h>
#include <zstd.h>

enum { FILTER_LZF = 32000, LZF_CHUNK_BYTES_VALUE = 2 };

static size_t run_zstd(unsigned flags, size_t count, const unsigned *values, size_t size,
                       size_t *capacity, void **buffer)
{
    bool decode = flags & H5Z_FLAG_REVERSE;
    uint64_t room = decode ? ZSTD_getFrameContentSize(*buffer, size) : ZSTD_compressBound(size);
    void *out = room <= WELD_MAX_CHUNK_BYTES ? H5allocate_memory(room, false) : NULL;
    if (!out)
        return 0;
    size = decode ? ZSTD_decompress(out, room, *buffer, size)
                  : ZSTD_compress(out, room, *buffer, size, count ? (int)values[0] : 0);
    H5free_memory(*buffer);
    *buffer = out;
    *capacity = room;
    return ZSTD_isError(size) ? 0 : size;
}

#ifdef H5WELD_LZF
#include <lzf.h>

/* A stream does not tell its size, and the one among h5py's parameters is only a hint. */
static size_t run_lzf(unsigned flags, size_t count, const unsigned *values, size_t size,
                      size_t *capacity, void **buffer)
{
    bool decode = flags & H5Z_FLAG_REVERSE;
    uint64_t room =
        decode && count > LZF_CHUNK_BYTES_VALUE ? MAX(size, values[LZF_CHUNK_BYTES_VALUE]) : size;
    for (;; room = MIN(2 * room + 1, WELD_MAX_CHUNK_BYTES)) {
        void *out = H5allocate_memory(room, false);
        size_t made = !out ? 0 : (decode ? lzf_decompress : lzf_compress)(*buffer, size, out, room);
        bool too_small = out && decode && made == 0 && errno == E2BIG;
        H5free_memory(made ? *buffer : out);
        if (made) {
            *buffer = out;
            *capacity = room;
        }
        if (!too_small || room == WELD_MAX_CHUNK_BYTES)
            return made;
    }
}
#endif

const H5Z_class2_t *weld_bundled_filter(H5Z_filter_t id)
{
    static const H5Z_class2_t classes[] = {
        {H5Z_CLASS_T_VERS, WELD_FILTER_ZSTD, 1, 1, "zstd", NULL, NULL, run_zstd},
#ifdef H5WELD_LZF
        {H5Z_CLASS_T_VERS, FILTER_LZF, 1, 1, "lzf", NULL, NULL, run_lzf},
#endif
    };
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (classes[i].id == id)
            return &classes[i];
    return NULL;
}
