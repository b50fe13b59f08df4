/* What this process is working on, kept where a signal handler can read it. With it the launch
 * names the input that crashed HDF5, or that HDF5 loops on. Process-wide, as signals are. */
#ifndef WELD_ACTIVITY_H
#define WELD_ACTIVITY_H

#include <stdatomic.h>

struct weld_activity {
    const char *_Atomic file; /* NULL between inputs */
    atomic_ulong steps;       /* stands still only while the process is stuck or waiting */
};

extern struct weld_activity weld_activity;

/* FILE must stay valid until the next call. */
static inline void weld_activity_on(const char *file)
{
    atomic_store_explicit(&weld_activity.file, file, memory_order_relaxed);
}

static inline void weld_activity_step(void)
{
    unsigned long steps = atomic_load_explicit(&weld_activity.steps, memory_order_relaxed);
    atomic_store_explicit(&weld_activity.steps, steps + 1, memory_order_relaxed);
}

#endif
