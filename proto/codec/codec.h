/* Decodes and encodes the chunks of one dataset. */
#ifndef WELD_CODEC_H
#define WELD_CODEC_H

#include "proto/data/dataset.h"

struct weld_codec;

/* Whether h5weld runs all of these filters itself. Such a codec, once open, calls no HDF5 and may
 * be used on any one thread at a time. Others go through HDF5's pipeline, on HDF5's thread. */
bool weld_codec_is_native(const struct weld_pipeline *pipeline);

/* Fails, naming the filter, if one is not installed. */
bool weld_codec_can_run(const struct weld_pipeline *pipeline, struct weld_error *err);

/* For a chunked dataset of plain type. NULL on failure, as when a filter is not installed. */
struct weld_codec *weld_codec_open(const struct weld_dataset *dataset, struct weld_error *err);
void weld_codec_close(struct weld_codec *codec);
typedef struct weld_codec weld_codec;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(weld_codec, weld_codec_close)

/* Fills all weld_chunk_bytes() of CHUNK, or fails: a short stream or bad checksum is an error. */
bool weld_codec_decode(struct weld_codec *codec, struct weld_bytes stored, uint32_t filter_mask,
                       void *chunk, struct weld_error *err);
/* STORED is valid until the next call, and may be CHUNK itself. A filter that would change the
 * values is skipped, by the mask. */
bool weld_codec_encode(struct weld_codec *codec, const void *chunk, struct weld_bytes *stored,
                       uint32_t *filter_mask, struct weld_error *err);

/* The pipeline that "none", "gzip:L" or "zstd:L" means for elements of this size. NULL, with a
 * usage error, for other text. */
const struct weld_pipeline *weld_codec_parse(const char *text, size_t element_bytes,
                                             struct weld_error *err);

#endif
