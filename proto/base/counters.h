/* The figures of a job. Each process counts its own; they are combined for the report. */
#ifndef WELD_COUNTERS_H
#define WELD_COUNTERS_H

#include "proto/wire/pack.h"

/* name, how two processes' values combine */
#define WELD_COUNTERS(X)                                                                           \
    X(bytes_total, MAX) /* of the inputs; bytes_done runs up to about this */                      \
    X(bytes_done, SUM)                                                                             \
    X(bytes_read, SUM)                                                                             \
    X(bytes_written, SUM)                                                                          \
    X(datasets, SUM)                                                                               \
    X(chunks_copied, SUM)                                                                          \
    X(chunks_recoded, SUM)                                                                         \
    X(buffer_bytes, SUM) /* in flight and being assembled, now */                                  \
    X(buffer_peak_bytes, SUM)                                                                      \
    X(reader_ns, SUM)      /* readers' time in all; it includes the next four */                   \
    X(reader_wait_ns, SUM) /* blocked on a writer in another process */                            \
    X(reader_idle_ns, SUM) /* blocked on other readers */                                          \
    X(read_ns, SUM)        /* in read calls on inputs */                                           \
    X(codec_ns, SUM)                                                                               \
    X(writer_work_ns, SUM) /* it includes disk_ns */                                               \
    X(writer_wait_ns, SUM) /* blocked on readers */                                                \
    X(disk_ns, SUM)        /* in write and sync calls on the output */                             \
    X(network_ns, SUM)     /* moving frames, at either end */

/* Class K counts calls of up to 2^K bytes. */
enum { WELD_SIZE_CLASSES = 40 };

struct weld_counters {
#define WELD_COUNTER_FIELD(name, combine) uint64_t name;
    WELD_COUNTERS(WELD_COUNTER_FIELD)
#undef WELD_COUNTER_FIELD
    uint64_t read_sizes[WELD_SIZE_CLASSES], write_sizes[WELD_SIZE_CLASSES];
};

uint64_t weld_now_ns(void);
void weld_count_size(uint64_t classes[WELD_SIZE_CLASSES], uint64_t size);
/* Moves buffer_bytes by CHANGE and keeps the peak. */
void weld_count_buffer(struct weld_counters *counters, int64_t change);
void weld_counters_add(struct weld_counters *total, const struct weld_counters *part);
void weld_put_counters(GString *out, const struct weld_counters *counters);
void weld_get_counters(struct weld_cursor *in, struct weld_counters *counters);

#endif
