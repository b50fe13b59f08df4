/* Whole reads and writes at an offset in a file. */
#include "proto/base/io.h"
#include <string.h>

ssize_t weld_read_at(int fd, void *out, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return got < 0 ? -1 : (ssize_t)done;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

bool weld_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

int64_t weld_superblock_offset(int fd)
{
    char signature[8];
    for (int64_t at = 0; weld_read_at(fd, signature, 8, at) == 8; at = at ? 2 * at : 512)
        if (memcmp(signature, "\211HDF\r\n\032\n", 8) == 0)
            return at;
    return -1;
}
