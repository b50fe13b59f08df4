/* Syncs a file in the background. */
#include "server/flusher.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, LARGE_BYTES = 64 << 10, SYNC_BYTES = 8 << 20 };

static void *sync_once(void *context)
{
    struct weld_flusher *flusher = context;
    if (fdatasync(flusher->fd) != 0)
        flusher->failure = errno;
    flusher->ended = true;
    return NULL;
}

int weld_flusher_wait(struct weld_flusher *flusher)
{
    if (flusher->started)
        pthread_join(flusher->thread, NULL);
    flusher->started = false;
    flusher->ended = false;
    return flusher->failure;
}

void weld_flusher_note(struct weld_flusher *flusher, int fd, uint64_t offset, uint64_t size)
{
    flusher->unsynced_bytes += size;
    if (flusher->started && !flusher->ended)
        return;
    /* The disk is idle, so this will not block. The last page may yet change. */
    if (size >= LARGE_BYTES)
        sync_file_range(fd, (off_t)offset, (off_t)(size - (offset + size) % PAGE_BYTES),
                        SYNC_FILE_RANGE_WRITE);
    if (flusher->unsynced_bytes < SYNC_BYTES)
        return;
    weld_flusher_wait(flusher);
    flusher->fd = fd;
    flusher->unsynced_bytes = 0;
    flusher->started = pthread_create(&flusher->thread, NULL, sync_once, flusher) == 0;
}
