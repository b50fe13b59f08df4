/* The fast path of a batched read. */
#include "client/library/batch.h"
#include "proto/base/io.h"
#include "proto/codec/codec.h"
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/uio.h>

enum {
    NEAR_BYTES = 16 << 10,
    READ_BYTES = 1 << 20,
    BYTES_PER_THREAD = 256 << 10,
    READS_AHEAD = 256,
    SCATTERED_RATIO = 4
};

/* One call on the file, for the segments from FIRST to before END. */
struct read {
    uint64_t offset, size;
    guint first, end;
};

struct batch {
    int fd;
    const struct weld_segment *segments;
    GArray *reads;
    bool scattered; /* the reads cover little of the stretch that they lie in */
    atomic_uint next, advised;
    _Atomic uint64_t decoded;
    atomic_bool failed;
    struct weld_error *err;
};

struct hand {
    GString *stored, *chunk;
    struct weld_codec *codec;
    const struct weld_segment *decoded; /* whose chunk `chunk` holds */
};

void weld_segment_boxes(const struct weld_segment *segment, struct weld_box *cell,
                        struct weld_box *part)
{
    const struct weld_line *line = segment->line;
    struct weld_grid grid;
    weld_grid_init(&grid, line->shelf->rank, line->shelf->dims, line->shelf->cell);
    weld_grid_box(&grid, segment->cell, cell);
    weld_box_init(part, grid.rank, line->start, line->count);
    weld_box_clip(part, cell->start, cell->count);
}

void weld_line_deliver(const struct weld_line *line, const struct weld_box *part,
                       struct weld_view view)
{
    struct weld_view out;
    weld_view_init(&out, line->request->buffer, part->rank, line->count, line->element_bytes);
    weld_view_move(&out, part->rank, line->start, part->start);
    char *source = view.first, *target = out.first;
    for (const struct weld_span *span = line->spans; span < line->spans + line->span_count;
         span++) {
        view.first = source + span->from;
        out.first = target + span->to;
        weld_view_copy(&out, &view, part->rank, part->count, span->bytes);
    }
}

static bool deliver(struct batch *batch, struct hand *hand, const struct weld_segment *segment,
                    const char *bytes, struct weld_error *err)
{
    const struct weld_shelf *shelf = segment->line->shelf;
    struct weld_box cell, part;
    struct weld_view view;
    weld_segment_boxes(segment, &cell, &part);
    if (shelf->chunked && !(hand->decoded && hand->decoded->offset == segment->offset)) {
        if (!hand->decoded || hand->decoded->line->shelf != shelf) {
            weld_codec_close(hand->codec);
            hand->codec = weld_codec_open(shelf->chunked, err);
        }
        hand->decoded = segment;
        batch->decoded++;
        if (!weld_codec_decode(
                hand->codec, (struct weld_bytes){bytes, segment->size}, segment->filter_mask,
                g_string_set_size(hand->chunk, weld_chunk_bytes(shelf->chunked))->str, err))
            return weld_fail_in(err, "%s", shelf->path);
    }
    weld_view_init(&view, shelf->chunked ? hand->chunk->str : bytes, shelf->rank,
                   shelf->chunked ? shelf->cell : shelf->dims, shelf->type->size);
    if (shelf->chunked)
        weld_view_move(&view, shelf->rank, cell.start, part.start);
    weld_line_deliver(segment->line, &part, view);
    return true;
}

static void announce_reads_from(struct batch *batch, guint index)
{
    const struct read *reads = (struct read *)batch->reads->data;
    guint end = index;
    for (uint64_t bytes = 0;
         end < batch->reads->len && end < index + READS_AHEAD && bytes < 32 * READ_BYTES; end++)
        bytes += reads[end].size;
    for (guint i = MAX(index, atomic_exchange(&batch->advised, end)); i < end; i++)
        posix_fadvise(batch->fd, (off_t)reads[i].offset, (off_t)reads[i].size, POSIX_FADV_WILLNEED);
}

/* Once a scattered read finds the cache cold, the disk is told of those to come. */
static bool fetch(struct batch *batch, guint index, char *out)
{
    const struct read *read = &g_array_index(batch->reads, struct read, index);
    if (batch->scattered) {
        if (preadv2(batch->fd, &(struct iovec){out, read->size}, 1, (off_t)read->offset,
                    RWF_NOWAIT) == (ssize_t)read->size)
            return true;
        announce_reads_from(batch, index);
    }
    errno = ENODATA;
    return weld_read_at(batch->fd, out, read->size, read->offset) == (ssize_t)read->size;
}

static void *work(void *context)
{
    struct batch *batch = context;
    g_autoptr(GString) stored = g_string_new(NULL), chunk = g_string_new(NULL);
    struct hand hand = {.stored = stored, .chunk = chunk};
    struct weld_error err;
    bool ok = true;
    for (guint index; ok && !batch->failed && (index = batch->next++) < batch->reads->len;) {
        const struct read *read = &g_array_index(batch->reads, struct read, index);
        ok = fetch(batch, index, g_string_set_size(stored, read->size)->str) ||
             weld_fail_errno(&err, "%s: read", batch->segments[read->first].line->shelf->path);
        for (guint i = read->first; ok && i < read->end; i++)
            ok = deliver(batch, &hand, &batch->segments[i],
                         stored->str + (batch->segments[i].offset - read->offset), &err);
    }
    if (!ok && !atomic_exchange(&batch->failed, true))
        *batch->err = err;
    weld_codec_close(hand.codec);
    return NULL;
}

static gint by_offset(gconstpointer a, gconstpointer b)
{
    return weld_compare_numbers(&((const struct weld_segment *)a)->offset,
                                &((const struct weld_segment *)b)->offset);
}

bool weld_batch_run(int fd, GArray *segments, int threads, struct weld_read_report *report,
                    struct weld_error *err)
{
    g_array_sort(segments, by_offset);
    g_autoptr(GArray) reads = g_array_new(false, false, sizeof(struct read));
    struct batch batch = {
        .fd = fd, .segments = (struct weld_segment *)segments->data, .reads = reads, .err = err};
    uint64_t bytes = 0, stretch = 0;
    for (guint i = 0; i < segments->len;) {
        struct read read = {batch.segments[i].offset, 0, i, i};
        for (const struct weld_segment *next = &batch.segments[i]; i < segments->len;
             next++, read.end = ++i) {
            uint64_t end = next->offset + next->size - read.offset;
            if (read.size > 0 && end > read.size &&
                (next->offset > read.offset + read.size + NEAR_BYTES || end > READ_BYTES))
                break;
            read.size = MAX(read.size, end);
        }
        bytes += read.size;
        stretch = read.offset + read.size - batch.segments[0].offset;
        g_array_append_val(reads, read);
    }
    /* The system's read-ahead takes all that lies between the reads too, which pays only where
     * they are close. */
    batch.scattered = bytes < stretch / SCATTERED_RATIO;
    posix_fadvise(fd, 0, 0, batch.scattered ? POSIX_FADV_RANDOM : POSIX_FADV_SEQUENTIAL);
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    while (helpers->len + 1 < MIN(MIN((guint)threads, reads->len), bytes / BYTES_PER_THREAD)) {
        GThread *thread = g_thread_try_new("h5weld", work, &batch, NULL);
        if (!thread)
            break;
        g_ptr_array_add(helpers, thread);
    }
    work(&batch);
    for (guint i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
    posix_fadvise(fd, 0, 0, POSIX_FADV_NORMAL);
    report->reads += reads->len;
    report->bytes_read += bytes;
    report->chunks_decoded += batch.decoded;
    return !batch.failed;
}
