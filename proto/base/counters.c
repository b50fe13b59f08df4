/* The figures of a job. */
#include "proto/base/counters.h"
#include <time.h>

#define SUM(a, b) ((a) + (b))

uint64_t weld_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void weld_count_size(uint64_t classes[WELD_SIZE_CLASSES], uint64_t size)
{
    unsigned class = size <= 1 ? 0 : g_bit_storage(size - 1);
    classes[MIN(class, WELD_SIZE_CLASSES - 1)]++;
}

void weld_count_buffer(struct weld_counters *counters, int64_t change)
{
    counters->buffer_bytes += (uint64_t)change;
    counters->buffer_peak_bytes = MAX(counters->buffer_peak_bytes, counters->buffer_bytes);
}

void weld_counters_add(struct weld_counters *total, const struct weld_counters *part)
{
#define ADD(name, combine) total->name = combine(total->name, part->name);
    WELD_COUNTERS(ADD)
    for (int i = 0; i < WELD_SIZE_CLASSES; i++) {
        total->read_sizes[i] += part->read_sizes[i];
        total->write_sizes[i] += part->write_sizes[i];
    }
}

void weld_put_counters(GString *out, const struct weld_counters *counters)
{
#define PUT(name, combine) weld_put_uint(out, counters->name);
    WELD_COUNTERS(PUT)
    for (int i = 0; i < WELD_SIZE_CLASSES; i++) {
        weld_put_uint(out, counters->read_sizes[i]);
        weld_put_uint(out, counters->write_sizes[i]);
    }
}

void weld_get_counters(struct weld_cursor *in, struct weld_counters *counters)
{
#define GET(name, combine) counters->name = weld_get_uint(in);
    WELD_COUNTERS(GET)
    for (int i = 0; i < WELD_SIZE_CLASSES; i++) {
        counters->read_sizes[i] = weld_get_uint(in);
        counters->write_sizes[i] = weld_get_uint(in);
    }
}
