/* An input's own bytes, with small reads served from large ones. */
#include "client/input/raw.h"
#include "proto/base/activity.h"
#include "proto/base/io.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    BLOCK_BYTES = 32 << 10,
    DIRECT_BYTES = BLOCK_BYTES / 2,
    PAGE_BYTES = BLOCK_BYTES / 8,
    ALL_PAGES = 0xff,
    MOST_PARTIAL_READS = 3,
    BLOCK_SETS = 96,
    BLOCKS_PER_SET = 4,
    MOST_REMOTE_BYTES = 16 << 20,
};

struct block {
    uint64_t serial, number, used;
    char *bytes;
    uint8_t pages, reads; /* a bit for each page that it holds, and the calls that filled them */
};

static struct block blocks[BLOCK_SETS][BLOCKS_PER_SET];
static uint64_t last_serial;

static bool open_descriptor(const char *path, struct weld_raw *file, struct weld_error *err)
{
    struct stat about;
    if ((file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 ||
        fstat(file->fd, &about) != 0)
        return weld_fail_errno(err, "open");
    file->size = about.st_size;
    if (!S_ISREG(about.st_mode))
        return weld_fail(err, "is not a regular file");
    /* Where the file system has no locks, there is nothing to learn. */
    if (flock(file->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return weld_fail(err, "another program has it open for writing");
    return true;
}

struct weld_raw *weld_raw_open(const struct weld_input *input, struct weld_counters *counters,
                               struct weld_error *err)
{
    struct weld_raw *file = g_new(struct weld_raw, 1);
    *file = (struct weld_raw){.fd = -1,
                              .remote = input->through ? input : NULL,
                              .counters = counters,
                              .serial = ++last_serial,
                              .size = input->size_bytes};
    if (!file->remote && !open_descriptor(input->path, file, err))
        g_clear_pointer(&file, weld_raw_close);
    return file;
}

struct weld_raw *weld_raw_by_name(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return NULL;
    struct weld_raw *file = g_new(struct weld_raw, 1);
    *file = (struct weld_raw){
        .fd = -1, .path = g_strdup(path), .serial = ++last_serial, .size = about.st_size};
    return file;
}

void weld_raw_close(struct weld_raw *file)
{
    /* Its blocks are the first to be used again, while the processor still has them. */
    for (uint64_t number = 0; number < MIN(BLOCK_SETS, file->size / BLOCK_BYTES + 1); number++)
        for (int i = 0; i < BLOCKS_PER_SET; i++) {
            struct block *block = &blocks[(file->serial * 37 + number) % BLOCK_SETS][i];
            block->used = block->serial == file->serial ? 0 : block->used;
        }
    weld_fd_close(&file->fd);
    g_free(file->path);
    g_free(file);
}

static bool read_remote(const struct weld_input *input, char *out, size_t size, uint64_t offset)
{
    struct weld_error err;
    g_autoptr(GString) reply = g_string_new(NULL);
    for (size_t done = 0; done < size; done += reply->len) {
        struct weld_message ask = {WELD_READ, input->sealed ? WELD_SEALED : 0,
                                   .number = offset + done,
                                   .other = MIN(size - done, MOST_REMOTE_BYTES)};
        if (!input->through->apply(input->through, &ask, g_string_truncate(reply, 0), &err) ||
            reply->len != ask.other)
            return false;
        memcpy(out + done, reply->str, reply->len);
    }
    return true;
}

static bool read_call(const struct weld_raw *file, void *out, size_t size, uint64_t offset)
{
    uint64_t started_ns = weld_now_ns();
    weld_fd reopened = file->path ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
    errno = ENODATA;
    bool ok = file->remote ? read_remote(file->remote, out, size, offset)
                           : weld_read_at(file->path ? reopened : file->fd, out, size, offset) ==
                                 (ssize_t)size;
    if (file->counters) {
        file->counters->read_ns += weld_now_ns() - started_ns;
        file->counters->bytes_read += size;
        file->counters->bytes_done += size;
        weld_count_size(file->counters->read_sizes, size);
    }
    return ok;
}

static bool is_block(const struct block *block, const struct weld_raw *file, uint64_t number)
{
    return block->serial == file->serial && block->number == number;
}

/* That block, or else the one to give up for it. */
static struct block *find_block(const struct weld_raw *file, uint64_t number)
{
    struct block *set = blocks[(file->serial * 37 + number) % BLOCK_SETS], *oldest = set;
    for (struct block *block = set; block < set + BLOCKS_PER_SET; block++) {
        if (is_block(block, file, number))
            return block;
        oldest = block->used < oldest->used ? block : oldest;
    }
    return oldest;
}

/* Reads that jump about would copy whole blocks for a few bytes of each. So until a block proves
 * its use, the disk is asked for all of it but only the pages from FIRST to before END are taken.
 */
static bool fill_block(const struct weld_raw *file, struct block *block, unsigned first,
                       unsigned end)
{
    uint64_t start = block->number * BLOCK_BYTES;
    const struct block *before = find_block(file, block->number - 1);
    if (file->fd < 0 || block->reads == MOST_PARTIAL_READS || block->number == 0 ||
        (is_block(before, file, block->number - 1) && before->pages == ALL_PAGES)) {
        first = 0;
        end = BLOCK_BYTES / PAGE_BYTES;
    } else if (block->reads == 0) {
        posix_fadvise(file->fd, (off_t)start, BLOCK_BYTES, POSIX_FADV_WILLNEED);
    }
    bool ok = read_call(file, block->bytes + first * PAGE_BYTES,
                        MIN(end * PAGE_BYTES, file->size - start) - first * PAGE_BYTES,
                        start + first * PAGE_BYTES);
    block->reads++;
    block->pages = ok ? block->pages | ((1U << end) - (1U << first)) : 0;
    return ok;
}

/* SIZE bytes at OFFSET, which lie in one block. */
static const char *cached(const struct weld_raw *file, uint64_t offset, size_t size)
{
    static uint64_t clock;
    uint64_t number = offset / BLOCK_BYTES, within = offset % BLOCK_BYTES;
    struct block *block = find_block(file, number);
    if (!is_block(block, file, number))
        *block = (struct block){file->serial, number,
                                .bytes = block->bytes ? block->bytes : g_malloc(BLOCK_BYTES)};
    block->used = ++clock;
    unsigned first = within / PAGE_BYTES, end = (within + size - 1) / PAGE_BYTES + 1,
             wanted = (1U << end) - (1U << first);
    return (block->pages & wanted) == wanted || fill_block(file, block, first, end)
               ? block->bytes + within
               : NULL;
}

bool weld_raw_try_read(const struct weld_raw *file, char *out, size_t size, uint64_t offset)
{
    errno = ENODATA;
    if (offset > file->size || size > file->size - offset)
        return false;
    if (size >= DIRECT_BYTES)
        return read_call(file, out, size, offset);
    for (size_t part; size > 0; size -= part, offset += part, out += part) {
        part = MIN(size, BLOCK_BYTES - offset % BLOCK_BYTES);
        const char *bytes = cached(file, offset, part);
        if (!bytes)
            return false;
        memcpy(out, bytes, part);
    }
    return true;
}

bool weld_raw_read(const struct weld_raw *file, uint64_t offset, size_t size, void *out,
                   struct weld_error *err)
{
    if (!file)
        return weld_fail_hdf5(err, "read");
    return weld_raw_try_read(file, out, size, offset) ||
           (errno == ENODATA ? weld_fail(err, "the file is truncated")
                             : weld_fail_errno(err, "read"));
}
