/* The HDF5 file driver for inputs. */
#include "client/input/driver.h"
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
    BLOCK_SETS = 96,
    BLOCKS_PER_SET = 4,
    MOST_REMOTE_BYTES = 16 << 20,
    METADATA_CACHE_BYTES = 128 << 10,
};

struct file {
    H5FD_t public;
    /* A file that HDF5 opens by itself, for a virtual dataset, holds no descriptor: when they run
     * out, HDF5 silently reads fill values. */
    int fd;
    char *path;
    const struct weld_input *remote;
    struct weld_counters *counters;
    uint64_t serial, size, end;
};

struct block {
    uint64_t serial, number, used;
    char *bytes;
};

static struct block blocks[BLOCK_SETS][BLOCKS_PER_SET];
static const struct file *opening; /* for open_file, which HDF5 calls */
static uint64_t *located;          /* if set, raw data is not read: its offset and size go here */
static GString *landing;           /* if set, raw data goes here, whatever its size */
static weld_node_watch_fn *watcher;
static void *watcher_context;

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

static bool read_call(const struct file *file, void *out, size_t size, uint64_t offset)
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

static const char *find_block(const struct file *file, uint64_t number)
{
    static uint64_t clock;
    struct block *set = blocks[(file->serial * 37 + number) % BLOCK_SETS], *oldest = set;
    for (struct block *block = set; block < set + BLOCKS_PER_SET; block++) {
        if (block->serial == file->serial && block->number == number) {
            block->used = ++clock;
            return block->bytes;
        }
        oldest = block->used < oldest->used ? block : oldest;
    }
    *oldest =
        (struct block){0, number, ++clock, oldest->bytes ? oldest->bytes : g_malloc(BLOCK_BYTES)};
    if (!read_call(file, oldest->bytes, MIN(BLOCK_BYTES, file->size - number * BLOCK_BYTES),
                   number * BLOCK_BYTES))
        return NULL;
    oldest->serial = file->serial;
    return oldest->bytes;
}

static bool read_range(const struct file *file, char *out, size_t size, uint64_t offset)
{
    errno = ENODATA;
    if (offset > file->size || size > file->size - offset)
        return false;
    if (size >= DIRECT_BYTES)
        return read_call(file, out, size, offset);
    for (size_t part; size > 0; size -= part, offset += part, out += part) {
        const char *block = find_block(file, offset / BLOCK_BYTES);
        if (!block)
            return false;
        part = MIN(size, BLOCK_BYTES - offset % BLOCK_BYTES);
        memcpy(out, block + offset % BLOCK_BYTES, part);
    }
    return true;
}

static herr_t read_bytes(H5FD_t *public, H5FD_mem_t type, hid_t transfer [[maybe_unused]],
                         haddr_t address, size_t size, void *out)
{
    const struct file *file = (struct file *)public;
    if (located && type == H5FD_MEM_DRAW) {
        located[0] = address;
        located[1] = size;
        return 0;
    }
    if (landing && type == H5FD_MEM_DRAW && size <= file->size)
        out = g_string_set_size(landing, size)->str;
    /* HDF5 guesses at the size of a superblock, and may ask for more than a tiny file has. */
    if (type == H5FD_MEM_SUPER && address <= file->size && size > file->size - address) {
        memset(out, 0, size);
        size = file->size - address;
    }
    if (!read_range(file, out, size, address)) {
        H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR,
                 "%s", errno == ENODATA ? "the file is truncated" : g_strerror(errno));
        return -1;
    }
    if (type == H5FD_MEM_DRAW)
        weld_activity_step();
    if (watcher && type != H5FD_MEM_DRAW)
        watcher(watcher_context, (struct weld_bytes){out, size});
    return 0;
}

static H5FD_t *open_file(const char *name, unsigned flags [[maybe_unused]],
                         hid_t access [[maybe_unused]], haddr_t most [[maybe_unused]])
{
    static uint64_t last_serial;
    struct stat about;
    if (!opening && (stat(name, &about) != 0 || !S_ISREG(about.st_mode)))
        return NULL;
    struct file *file = g_new(struct file, 1);
    *file =
        opening ? *opening : (struct file){.fd = -1, .path = g_strdup(name), .size = about.st_size};
    file->serial = ++last_serial;
    opening = NULL;
    return &file->public;
}

static herr_t close_file(H5FD_t *public)
{
    struct file *file = (struct file *)public;
    /* Its blocks are the first to be used again, while the processor still has them. */
    for (uint64_t number = 0; number < MIN(BLOCK_SETS, file->size / BLOCK_BYTES + 1); number++)
        for (int i = 0; i < BLOCKS_PER_SET; i++) {
            struct block *block = &blocks[(file->serial * 37 + number) % BLOCK_SETS][i];
            block->used = block->serial == file->serial ? 0 : block->used;
        }
    weld_fd_close(&file->fd);
    g_free(file->path);
    g_free(file);
    return 0;
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t type [[maybe_unused]])
{
    return ((const struct file *)file)->end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t type [[maybe_unused]], haddr_t address)
{
    ((struct file *)file)->end = address;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t type [[maybe_unused]])
{
    return ((const struct file *)file)->size;
}

static herr_t get_handle(H5FD_t *file, hid_t access [[maybe_unused]], void **handle)
{
    *handle = file;
    return 0;
}

static herr_t refuse_writing(H5FD_t *file [[maybe_unused]], H5FD_mem_t type [[maybe_unused]],
                             hid_t transfer [[maybe_unused]], haddr_t address [[maybe_unused]],
                             size_t size [[maybe_unused]], const void *data [[maybe_unused]])
{
    return -1;
}

static hid_t access_list(void)
{
    static const H5FD_class_t class = {
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = 510,
#endif
        .name = "h5weld_input",
        .maxaddr = (haddr_t)1 << 62,
        .fc_degree = H5F_CLOSE_WEAK,
        .open = open_file,
        .close = close_file,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .get_handle = get_handle,
        .read = read_bytes,
        .write = refuse_writing,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    static hid_t list;
    if (H5Iis_valid(list) <= 0)
        H5Pset_driver(list = weld_hdf5_access_list(METADATA_CACHE_BYTES), H5FDregister(&class),
                      NULL);
    return list;
}

static bool open_descriptor(const char *path, struct file *file, struct weld_error *err)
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

static void explain(const struct weld_input *input, struct weld_error *err)
{
    weld_error_set(err, WELD_CAUSE_HDF5, "cannot be opened");
    weld_fd fd = input->through ? -1 : open(input->path, O_RDONLY | O_CLOEXEC);
    char start[3] = "";
    if (fd < 0 || weld_superblock_offset(fd) >= 0)
        return;
    ssize_t size = weld_read_at(fd, start, sizeof start, 0);
    weld_error_set(err, WELD_CAUSE_GIVEN, "%s",
                   size == 0 ? "is empty, not HDF5"
                   : memcmp(start, "CDF", 3) == 0
                       ? "is netCDF-3, not HDF5; convert it with `nccopy -k nc4`"
                       : "is not an HDF5 file");
}

hid_t weld_input_open(const struct weld_input *input, struct weld_counters *counters,
                      struct weld_error *err)
{
    struct file file = {.fd = -1,
                        .counters = counters,
                        .remote = input->through ? input : NULL,
                        .size = input->size_bytes};
    if (!file.remote && !open_descriptor(input->path, &file, err)) {
        weld_fd_close(&file.fd);
        return H5I_INVALID_HID;
    }
    hid_t access = access_list();
    opening = &file;
    hid_t opened = H5Fopen(input->path, H5F_ACC_RDONLY, access);
    if (opening)
        weld_fd_close(&file.fd);
    opening = NULL;
    if (opened < 0)
        explain(input, err);
    return opened;
}

bool weld_input_read(hid_t file, uint64_t offset, size_t size, void *out, struct weld_error *err)
{
    void *handle;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0)
        return weld_fail_hdf5(err, "read");
    return read_range(handle, out, size, offset) ||
           (errno == ENODATA ? weld_fail(err, "the file is truncated")
                             : weld_fail_errno(err, "read"));
}

int weld_input_descriptor(hid_t file)
{
    void *handle;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ? -1 : ((struct file *)handle)->fd;
}

/* In a damaged file, H5Dread_chunk may read more than H5Dget_chunk_storage_size has said. */
bool weld_input_read_chunk(hid_t dataset, const hsize_t *start, GString *bytes,
                           uint32_t *filter_mask, struct weld_error *err)
{
    char unused;
    landing = g_string_truncate(bytes, 0);
    herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, start, filter_mask, &unused);
    landing = NULL;
    return status < 0 ? weld_fail_hdf5(err, "read chunk")
                      : bytes->len > 0 || weld_fail(err, "its index of chunks is damaged");
}

bool weld_input_locate_chunk(hid_t dataset, const hsize_t *start, uint64_t *offset, uint64_t *size,
                             uint32_t *filter_mask, struct weld_error *err)
{
    uint64_t place[2] = {0};
    located = place;
    herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, start, filter_mask, place);
    located = NULL;
    *offset = place[0];
    *size = place[1];
    return (status >= 0 && *size > 0) || weld_fail_hdf5(err, "find chunk");
}

void weld_input_watch_btrees(weld_node_watch_fn *watch, void *context)
{
    watcher = watch;
    watcher_context = context;
}
