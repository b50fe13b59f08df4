/* The HDF5 file driver for inputs. */
#include "client/input/driver.h"
#include "proto/base/activity.h"
#include "proto/base/io.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum { METADATA_CACHE_BYTES = 128 << 10 };

struct file {
    H5FD_t public;
    struct weld_raw *raw;
    uint64_t end;
};

static struct weld_raw *opening; /* for open_file, which HDF5 calls */
static uint64_t *located;        /* if set, raw data is not read: its offset and size go here */
static GString *landing;         /* if set, raw data goes here, whatever its size */
static weld_node_watch_fn *watcher;
static void *watcher_context;

static herr_t read_bytes(H5FD_t *public, H5FD_mem_t type, hid_t transfer [[maybe_unused]],
                         haddr_t address, size_t size, void *out)
{
    const struct weld_raw *file = ((struct file *)public)->raw;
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
    if (!weld_raw_try_read(file, out, size, address)) {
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
    /* A file that HDF5 opens by itself, for a virtual dataset, holds no descriptor: when they run
     * out, HDF5 silently reads fill values. */
    struct weld_raw *raw = opening ? g_steal_pointer(&opening) : weld_raw_by_name(name);
    if (!raw)
        return NULL;
    struct file *file = g_new(struct file, 1);
    *file = (struct file){.raw = raw};
    return &file->public;
}

static herr_t close_file(H5FD_t *public)
{
    weld_raw_close(((struct file *)public)->raw);
    g_free(public);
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
    return ((const struct file *)file)->raw->size;
}

static herr_t get_handle(H5FD_t *file, hid_t access [[maybe_unused]], void **handle)
{
    *handle = ((struct file *)file)->raw;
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
    hid_t access = access_list();
    if (!(opening = weld_raw_open(input, counters, err)))
        return H5I_INVALID_HID;
    hid_t opened = H5Fopen(input->path, H5F_ACC_RDONLY, access);
    g_clear_pointer(&opening, weld_raw_close);
    if (opened < 0)
        explain(input, err);
    return opened;
}

const struct weld_raw *weld_raw_of(hid_t file)
{
    void *handle;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ? NULL : handle;
}

int weld_input_descriptor(hid_t file)
{
    const struct weld_raw *raw = weld_raw_of(file);
    return raw ? raw->fd : -1;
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
