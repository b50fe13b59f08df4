/* The fast path of a batched read: segments of the file, read and decoded on threads without HDF5.
 */
#ifndef WELD_BATCH_H
#define WELD_BATCH_H

#include "client/library/call.h"
#include "proto/data/grid.h"

/* BYTES of each stored element, from offset FROM, go to offset TO of the caller's. */
struct weld_span {
    size_t from, to, bytes;
};

/* What is known of a dataset once it is closed. Contiguous data is cut into cells too. */
struct weld_shelf {
    const char *path;
    const struct weld_type *type;
    const struct weld_dataset *chunked; /* NULL if it is contiguous */
    int rank;
    const hsize_t *dims, *cell;
};

/* One request, resolved. */
struct weld_line {
    struct weld_request *request;
    const struct weld_shelf *shelf;
    hsize_t start[WELD_MOST_AXES], count[WELD_MOST_AXES];
    size_t element_bytes, span_count;
    const struct weld_span *spans;
};

/* A chunk, or what a line needs of a cell of contiguous data. */
struct weld_segment {
    uint64_t offset, size, cell;
    uint32_t filter_mask;
    const struct weld_line *line;
};

/* The part of LINE that lies in a cell, and that cell. */
void weld_segment_boxes(const struct weld_segment *segment, struct weld_box *cell,
                        struct weld_box *part);
/* Copies PART from VIEW, which begins at it, into the line's buffer. */
void weld_line_deliver(const struct weld_line *line, const struct weld_box *part,
                       struct weld_view view);

/* Reorders SEGMENTS, and adds to REPORT. */
bool weld_batch_run(int fd, GArray *segments, int threads, struct weld_read_report *report,
                    struct weld_error *err);

#endif
