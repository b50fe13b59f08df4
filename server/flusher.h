/* Syncs a file in the background while it is written, so that the last sync finds little to do.
 * Merely starting the writeback would leave the data in the storage's own cache. */
#ifndef WELD_FLUSHER_H
#define WELD_FLUSHER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* Zero it to start. */
struct weld_flusher {
    int fd, failure;
    uint64_t unsynced_bytes;
    pthread_t thread;
    bool started;
    atomic_bool ended;
};

/* Notes that SIZE bytes were written at OFFSET of FD. */
void weld_flusher_note(struct weld_flusher *flusher, int fd, uint64_t offset, uint64_t size);
/* Returns the errno of any sync that has failed, or 0. The system reports a failure only once, so
 * call it before trusting a later sync. */
int weld_flusher_wait(struct weld_flusher *flusher);

#endif
