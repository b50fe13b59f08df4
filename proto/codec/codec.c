/* Runs a chunk through its filters. */
#include "proto/codec/codec.h"
#include "proto/codec/deflate.h"
#include "proto/codec/plugins.h"
#include "proto/codec/scratch.h"
#include "proto/codec/shuffle.h"
#include <string.h>
#include <zstd.h>

enum { CHECKSUM_BYTES = 4 };

struct weld_codec {
    struct weld_dataset dataset;
    size_t chunk_bytes, room;
    char *stages[2]; /* filters write to these in turn */
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
};

bool weld_codec_is_native(const struct weld_pipeline *pipeline)
{
    for (int i = 0; i < pipeline->count; i++) {
        H5Z_filter_t id = pipeline->filters[i].id;
        if (id != H5Z_FILTER_DEFLATE && id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32 &&
            id != WELD_FILTER_ZSTD)
            return false;
    }
    return true;
}

bool weld_codec_can_run(const struct weld_pipeline *pipeline, struct weld_error *err)
{
    const struct weld_filter *missing =
        weld_codec_is_native(pipeline) ? NULL : weld_plugins_missing(pipeline);
    return !missing || weld_fail(err,
                                 "its values must be decoded, but filter %d (%s) is not installed; "
                                 "name its folder in HDF5_PLUGIN_PATH",
                                 missing->id, missing->name);
}

struct weld_codec *weld_codec_open(const struct weld_dataset *dataset, struct weld_error *err)
{
    if (!weld_codec_can_run(dataset->pipeline, err))
        return NULL;
    struct weld_codec *codec = g_new0(struct weld_codec, 1);
    codec->dataset = *dataset;
    codec->room = codec->chunk_bytes = weld_chunk_bytes(dataset);
    for (int i = 0; i < MIN(dataset->pipeline->count, 2); i++)
        codec->room = weld_deflate_bound(codec->room);
    return codec;
}

void weld_codec_close(struct weld_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    g_free(codec->stages[0]);
    g_free(codec->stages[1]);
    g_free(codec);
}

/* A buffer that IN is not in. */
static char *other_stage(struct weld_codec *codec, struct weld_bytes in)
{
    char **stage = &codec->stages[in.data == codec->stages[0]];
    return *stage ? *stage : (*stage = g_malloc(codec->room));
}

static uint32_t fletcher32(const unsigned char *bytes, size_t size)
{
    enum { RUN_BYTES = 1 << 16 };
    uint64_t low = 0, high = 0;
    for (size_t at = 0; at < size;) {
        for (size_t end = MIN(size, at + RUN_BYTES); at < end; at += 2) {
            low += (unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0);
            high += low;
        }
        /* A multiple of 65535 other than 0 is kept as 65535. */
        low = low ? (low - 1) % 65535 + 1 : 0;
        high = high ? (high - 1) % 65535 + 1 : 0;
    }
    return GUINT32_TO_LE(high << 16 | low);
}

static bool checksum_holds(struct weld_bytes in)
{
    if (in.size < CHECKSUM_BYTES)
        return false;
    uint32_t stored, sum = fletcher32(in.data, in.size - CHECKSUM_BYTES);
    memcpy(&stored, (const char *)in.data + in.size - CHECKSUM_BYTES, sizeof stored);
    /* HDF5 before 1.6.3 swapped the bytes of each half. */
    return stored == sum || stored == ((sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff));
}

static size_t first_value(const struct weld_filter *filter, size_t otherwise)
{
    return filter->value_count ? filter->values[0] : otherwise;
}

/* A size of 0 means failure. */
static struct weld_bytes undo(struct weld_codec *codec, const struct weld_filter *filter,
                              struct weld_bytes in, void *out, size_t room)
{
    size_t size = 0;
    if (filter->id == H5Z_FILTER_FLETCHER32)
        return (struct weld_bytes){in.data, checksum_holds(in) ? in.size - CHECKSUM_BYTES : 0};
    if (filter->id == H5Z_FILTER_DEFLATE) {
        size = weld_inflate(in, out, room);
    } else if (filter->id == WELD_FILTER_ZSTD) {
        codec->unpacker = codec->unpacker ? codec->unpacker : ZSTD_createDCtx();
        size = ZSTD_decompressDCtx(codec->unpacker, out, room, in.data, in.size);
    } else if (in.size <= room) {
        weld_unshuffle(in.data, out, size = in.size, first_value(filter, 1));
    }
    return (struct weld_bytes){out, ZSTD_isError(size) ? 0 : size};
}

static hid_t open_scratch(struct weld_codec *codec, struct weld_error *err)
{
    return weld_plugins_register(codec->dataset.pipeline, err)
               ? weld_scratch_chunk(&codec->dataset, err)
               : H5I_INVALID_HID;
}

static const hsize_t corner[WELD_MAX_RANK];

static bool decode_by_hdf5(struct weld_codec *codec, struct weld_bytes stored, uint32_t mask,
                           void *chunk, struct weld_error *err)
{
    weld_hid written = open_scratch(codec, err);
    if (written < 0)
        return false;
    if (H5Dwrite_chunk(written, H5P_DEFAULT, mask, corner, stored.size, stored.data) < 0)
        return weld_fail_hdf5(err, "decode chunk");
    /* A handle that wrote a chunk forgets its mask. */
    weld_hid file = H5Iget_file_id(written);
    H5Dclose(weld_hid_steal(&written));
    weld_hid dataset = H5Dopen2(file, "chunk", H5P_DEFAULT);
    return H5Dread(dataset, codec->dataset.type->id, H5S_ALL, H5S_ALL, H5P_DEFAULT, chunk) >= 0 ||
           weld_fail_hdf5(err, "decode chunk");
}

bool weld_codec_decode(struct weld_codec *codec, struct weld_bytes stored, uint32_t filter_mask,
                       void *chunk, struct weld_error *err)
{
    const struct weld_pipeline *pipeline = codec->dataset.pipeline;
    if (!weld_codec_is_native(pipeline))
        return decode_by_hdf5(codec, stored, filter_mask, chunk, err);
    for (int i = pipeline->count - 1; i >= 0 && stored.size > 0; i--)
        if (!(filter_mask >> i & 1))
            stored = i == 0 ? undo(codec, pipeline->filters, stored, chunk, codec->chunk_bytes)
                            : undo(codec, &pipeline->filters[i], stored, other_stage(codec, stored),
                                   codec->room);
    if (stored.size != codec->chunk_bytes)
        return weld_fail(err, "a chunk is damaged: it does not decode, or fails its checksum");
    if (stored.data != chunk)
        memcpy(chunk, stored.data, stored.size);
    return true;
}

static struct weld_bytes apply(struct weld_codec *codec, const struct weld_filter *filter,
                               struct weld_bytes in, size_t planes)
{
    char *out = other_stage(codec, in);
    size_t size = in.size;
    if (filter->id == H5Z_FILTER_DEFLATE) {
        size = weld_deflate(in, (int)first_value(filter, 6), planes, out, codec->room);
    } else if (filter->id == WELD_FILTER_ZSTD) {
        codec->packer = codec->packer ? codec->packer : ZSTD_createCCtx();
        size = ZSTD_compressCCtx(codec->packer, out, codec->room, in.data, in.size,
                                 (int)first_value(filter, 0));
    } else if (filter->id == H5Z_FILTER_SHUFFLE) {
        weld_shuffle(in.data, out, size, first_value(filter, 1));
    } else if (size + CHECKSUM_BYTES <= codec->room) {
        uint32_t sum = fletcher32(in.data, size);
        memcpy(mempcpy(out, in.data, size), &sum, sizeof sum);
        size += CHECKSUM_BYTES;
    } else {
        size = 0;
    }
    return (struct weld_bytes){out, ZSTD_isError(size) ? 0 : size};
}

static bool encode_by_hdf5(struct weld_codec *codec, struct weld_bytes *stored, uint32_t *mask,
                           struct weld_error *err)
{
    weld_hid dataset = open_scratch(codec, err);
    hid_t type = codec->dataset.type->id;
    hsize_t size = 0;
    if (dataset < 0)
        return false;
    if (H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored->data) < 0 ||
        H5Dget_chunk_storage_size(dataset, corner, &size) < 0)
        return weld_fail_hdf5(err, "encode chunk");
    char *out = other_stage(codec, *stored);
    if (size > codec->room || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out) < 0 ||
        memcmp(out, stored->data, stored->size) != 0) {
        *mask = UINT32_MAX >> (32 - codec->dataset.pipeline->count);
        return true;
    }
    *stored = (struct weld_bytes){out, size};
    return H5Dread_chunk(dataset, H5P_DEFAULT, corner, mask, out) >= 0 ||
           weld_fail_hdf5(err, "encode chunk");
}

bool weld_codec_encode(struct weld_codec *codec, const void *chunk, struct weld_bytes *stored,
                       uint32_t *filter_mask, struct weld_error *err)
{
    const struct weld_pipeline *pipeline = codec->dataset.pipeline;
    *stored = (struct weld_bytes){chunk, codec->chunk_bytes};
    *filter_mask = 0;
    if (!weld_codec_is_native(pipeline))
        return encode_by_hdf5(codec, stored, filter_mask, err);
    size_t planes = 1;
    for (const struct weld_filter *filter = pipeline->filters;
         filter < pipeline->filters + pipeline->count && stored->size; filter++) {
        *stored = apply(codec, filter, *stored, planes);
        planes = filter->id == H5Z_FILTER_SHUFFLE ? MAX(1, first_value(filter, 1)) : 1;
    }
    return stored->size > 0 || weld_fail(err, "a chunk could not be compressed");
}

const struct weld_pipeline *weld_codec_parse(const char *text, size_t element_bytes,
                                             struct weld_error *err)
{
    if (g_str_equal(text, "none"))
        return weld_pipeline_make(NULL, 0);
    bool zstd = g_str_has_prefix(text, "zstd:");
    guint64 level;
    if (!(zstd || g_str_has_prefix(text, "gzip:")) ||
        !g_ascii_string_to_unsigned(text + strlen("gzip:"), 10, zstd, zstd ? 22 : 9, &level,
                                    NULL)) {
        weld_error_set(err, WELD_CAUSE_USAGE,
                       "compression is none, gzip:0 to gzip:9, or zstd:1 to zstd:22, not \"%s\"",
                       text);
        return NULL;
    }
    struct weld_filter filters[] = {
        {H5Z_FILTER_SHUFFLE, H5Z_FLAG_OPTIONAL, "", 1, (unsigned[]){element_bytes}},
        {zstd ? WELD_FILTER_ZSTD : H5Z_FILTER_DEFLATE, H5Z_FLAG_OPTIONAL, "zstd", 1,
         (unsigned[]){level}}};
    return element_bytes > 1 ? weld_pipeline_make(filters, 2) : weld_pipeline_make(filters + 1, 1);
}
