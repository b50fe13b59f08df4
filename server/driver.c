/* The HDF5 file driver for outputs. */
#include "server/driver.h"

enum { METADATA_CACHE_BYTES = 256 << 10, APPEND_CACHE_BYTES = 4 << 20 };

/* The size of HDF5's B-tree nodes for the names in a new-style group. */
enum { NAME_NODE_BYTES = 512 };

/* H5Ocopy keeps a group's old format, in which HDF5's own width costs each 544 bytes. */
enum { OLD_GROUP_INDEX_WIDTH = 4 };

struct file {
    H5FD_t public;
    struct weld_driver *driver;
};

static struct weld_driver *driver_of(const H5FD_t *file)
{
    return ((const struct file *)file)->driver;
}

static H5FD_t *open_file(const char *name [[maybe_unused]], unsigned flags [[maybe_unused]],
                         hid_t access, haddr_t most [[maybe_unused]])
{
    struct weld_driver *const *driver = H5Pget_driver_info(access);
    /* Links and virtual datasets pass the driver on to other files, which a writer never opens. */
    if (!driver || (*driver)->opened)
        return NULL;
    struct file *file = g_new0(struct file, 1);
    file->driver = *driver;
    return &file->public;
}

static herr_t close_file(H5FD_t *file)
{
    g_free(file);
    return 0;
}

static haddr_t allocate(H5FD_t *file, H5FD_mem_t type, hid_t transfer [[maybe_unused]],
                        hsize_t size)
{
    struct weld_driver *driver = driver_of(file);
    if (driver->placed && type == H5FD_MEM_DRAW)
        return driver->placed;
    enum weld_content kind = type == H5FD_MEM_DRAW                               ? WELD_RAW_DATA
                             : type == H5FD_MEM_BTREE && size == NAME_NODE_BYTES ? WELD_NAME_INDEX
                                                                                 : WELD_METADATA;
    uint64_t address = weld_store_allocate(&driver->store, kind, size);
    if (driver->muted && type == H5FD_MEM_DRAW) {
        driver->muted_start = address;
        driver->muted_end = address + size;
    }
    return address;
}

/* With leases, any address may be in use by another writer, and no block is the last. */
static haddr_t get_end(const H5FD_t *file, H5FD_mem_t type [[maybe_unused]])
{
    const struct weld_driver *driver = driver_of(file);
    if (driver->store.leases && !driver->closing)
        return driver->store.end ? (haddr_t)1 << 60 : file->base_addr;
    return driver->store.end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t type [[maybe_unused]], haddr_t address)
{
    if (!driver_of(file)->store.leases)
        driver_of(file)->store.end = address;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t type [[maybe_unused]])
{
    const struct weld_driver *driver = driver_of(file);
    return driver->store.redo && !driver->opened ? driver->store.redo->old_bytes
                                                 : driver->store.end;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type [[maybe_unused]],
                         hid_t transfer [[maybe_unused]], haddr_t address, size_t size, void *out)
{
    weld_store_read(&driver_of(file)->store, out, size, address);
    return 0;
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type [[maybe_unused]],
                          hid_t transfer [[maybe_unused]], haddr_t address, size_t size,
                          const void *data)
{
    struct weld_driver *driver = driver_of(file);
    /* The kind of write tells nothing: a heap of strings that leaves the cache is "raw" too. */
    if (driver->muted && address >= driver->muted_start && address < driver->muted_end)
        return 0;
    if (data != &driver->placed) {
        weld_store_write(&driver->store, data, size, address);
    } else if (address != driver->placed) {
        /* HDF5 found room in freed space instead of asking for it. */
        g_autofree void *moved = g_malloc(size);
        weld_store_read(&driver->store, moved, size, driver->placed);
        weld_store_write(&driver->store, moved, size, address);
    }
    return 0;
}

static const H5FD_class_t class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 511,
#endif
    .name = "h5weld_output",
    .maxaddr = (haddr_t)1 << 62,
    .fc_degree = H5F_CLOSE_SEMI,
    .fapl_size = sizeof(struct weld_driver *),
    .open = open_file,
    .close = close_file,
    .alloc = allocate,
    .get_eoa = get_end,
    .set_eoa = set_end,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t weld_driver_open(struct weld_driver *driver, const struct weld_format *format,
                       struct weld_error *err)
{
    static hid_t id;
    if (H5Iis_valid(id) <= 0)
        id = H5FDregister(&class);
    weld_hid access =
        weld_hdf5_access_list(driver->store.leases ? METADATA_CACHE_BYTES : APPEND_CACHE_BYTES);
    H5Pset_driver(access, id, &driver);
    /* HDF5 uses the oldest format within these bounds that can hold each object. */
#if H5_VERSION_GE(1, 12, 0)
    H5Pset_libver_bounds(access, H5F_LIBVER_V18,
                         driver->store.redo ? H5F_LIBVER_LATEST : H5F_LIBVER_V112);
#else
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110);
#endif
    weld_hid creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_sym_k(creation, OLD_GROUP_INDEX_WIDTH, 0);
    if (format->index_width)
        H5Pset_istore_k(creation, format->index_width);
    hid_t file = H5I_INVALID_HID;
    if (driver->store.redo)
        file = H5Fopen("output", H5F_ACC_RDWR, access);
    else if (weld_order_set(creation, true, format->root_order) &&
             H5Pset_userblock(creation, format->user_block_bytes) >= 0 &&
             (!format->keep_free_space ||
              H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_FSM_AGGR, true, 1) >= 0))
        file = H5Fcreate("output", H5F_ACC_TRUNC, creation, access);
    driver->opened = true;
    if (file < 0)
        weld_error_set(err, WELD_CAUSE_HDF5, "open for writing");
    return file;
}
