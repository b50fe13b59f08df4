/* Whole reads and writes at an offset in a file. */
#ifndef WELD_IO_H
#define WELD_IO_H

#include <stdint.h>
#include <unistd.h>

/* `weld_fd fd = open(...);` is closed when it leaves scope. */
#define weld_fd __attribute__((cleanup(weld_fd_close))) int

static inline void weld_fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Fewer than SIZE bytes only at the end of the file; -1, with errno set, on failure. */
ssize_t weld_read_at(int fd, void *out, size_t size, uint64_t offset);
/* Sets errno on failure. */
bool weld_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Where the HDF5 superblock begins, which is the size of the user block; -1 if there is none. */
int64_t weld_superblock_offset(int fd);

#endif
