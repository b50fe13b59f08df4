/* The output's bytes, as one writer sees them. */
#include "server/store.h"
#include "proto/base/activity.h"
#include "proto/base/io.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    PAGE_BYTES = 4096,
    LARGE_BYTES = 64 << 10,
    MOST_EXTENT_BYTES = 2 << 20,
    MOST_HELD_BYTES = 3 * MOST_EXTENT_BYTES,
    SMALL_INDEX_BYTES = 512 << 10,
    MOST_HELD_INDEX_BYTES = 24 << 20,
    OPEN_EXTENTS = 3, /* the newest, in which there may still be room */
    END_OF_FILE_COUNTER = 0,
    WINDOW_BYTES = 256 << 10,
    MISSES_FOR_A_WINDOW = 8,
};

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

void weld_store_init(struct weld_store *store, int fd, struct weld_team *team,
                     struct weld_redo *redo, const struct weld_format *format)
{
    *store = (struct weld_store){.fd = fd,
                                 .team = team,
                                 .redo = redo,
                                 .leases = !redo && !format->keep_free_space,
                                 .user_block_bytes = format->user_block_bytes,
                                 .expected_bytes = format->expected_bytes,
                                 .granule_bytes = 1,
                                 .large_bytes = LARGE_BYTES};
    struct stat about = {.st_blksize = PAGE_BYTES};
    fstat(fd, &about);
    store->align_bytes = format->align_bytes ? format->align_bytes : (uint64_t)about.st_blksize;
    /* Writers may share a page, which wastes no byte; they must not share a stripe. */
    if (format->align_bytes || store->align_bytes > PAGE_BYTES) {
        store->granule_bytes = store->align_bytes;
        store->large_bytes = MAX(LARGE_BYTES, store->align_bytes * (format->align_bytes ? 1 : 4));
    }
}

void weld_store_fini(struct weld_store *store)
{
    store->failure = store->failure ? store->failure : ECANCELED;
    weld_store_settle(store);
    g_clear_pointer(&store->superblock.bytes, g_free);
}

static void write_call(struct weld_store *store, const void *data, size_t size, uint64_t address)
{
    if (store->failure || size == 0)
        return;
    struct weld_counters *counters = &store->team->counters;
    uint64_t started_ns = weld_now_ns();
    bool logged = store->redo && address < store->redo->old_bytes;
    if (!(logged ? weld_redo_write(store->redo, data, size, address)
                 : weld_write_at(store->fd, data, size, address)))
        store->failure = errno;
    if (!logged)
        weld_flusher_note(&store->flusher, store->fd, address, size);
    counters->disk_ns += weld_now_ns() - started_ns;
    counters->bytes_written += size;
    weld_count_size(counters->write_sizes, size);
}

static void write_out(struct weld_store *store, const char *data, size_t size, uint64_t address)
{
    size_t head = 0;
    if (store->redo && address < store->redo->old_bytes)
        head = MIN(size, store->redo->old_bytes - address);
    else if (size >= MAX(LARGE_BYTES, store->align_bytes))
        head = round_up(address, store->align_bytes) - address;
    write_call(store, data, head, address);
    write_call(store, data + head, size - head, address + head);
}

static void release_oldest(struct weld_store *store, struct weld_held_extents *held)
{
    struct weld_extent *extent = &held->extents[--held->count];
    write_out(store, extent->bytes, extent->used, extent->start);
    held->bytes -= extent->size;
    g_free(extent->bytes);
}

static uint64_t lease(struct weld_store *store, uint64_t size)
{
    struct weld_error err;
    uint64_t start = store->end;
    if (!weld_team_add(store->team, END_OF_FILE_COUNTER, round_up(size, store->granule_bytes),
                       &start, &err))
        store->failure = ECANCELED;
    return start;
}

static struct weld_extent *hold(struct weld_store *store, enum weld_content kind, uint64_t start,
                                uint64_t size)
{
    struct weld_held_extents *held = &store->held[kind];
    /* HDF5 writes metadata long after it has allocated it. */
    uint64_t most_bytes = kind == WELD_NAME_INDEX ? MOST_HELD_INDEX_BYTES : MOST_HELD_BYTES;
    while (held->count == (kind == WELD_RAW_DATA ? OPEN_EXTENTS : WELD_HELD_EXTENTS) ||
           (held->count > 0 && held->bytes + size > most_bytes))
        release_oldest(store, held);
    memmove(held->extents + 1, held->extents, held->count++ * sizeof *held->extents);
    held->extents[0] = (struct weld_extent){.start = start, .size = size, .bytes = g_malloc(size)};
    held->bytes += size;
    return held->extents;
}

static uint64_t take(struct weld_extent *extent, uint64_t size)
{
    memset(extent->bytes + extent->used, 0, size);
    extent->used += size;
    return extent->start + extent->used - size;
}

static uint64_t allocate_superblock(struct weld_store *store, uint64_t size)
{
    uint64_t at = store->user_block_bytes;
    store->packed_bytes[WELD_METADATA] = size;
    if (store->team->rank > 0) {
        store->superblock = (struct weld_extent){at, size, size, g_malloc0(size)};
        return at;
    }
    uint64_t end = round_up(at + PAGE_BYTES, store->granule_bytes);
    lease(store, end);
    return take(hold(store, WELD_METADATA, at, end - at), size);
}

static uint64_t allocate_leased(struct weld_store *store, enum weld_content kind, uint64_t size)
{
    if (store->packed_bytes[WELD_METADATA] == 0)
        return allocate_superblock(store, size);
    if (size >= store->large_bytes)
        return lease(store, size);
    store->packed_bytes[kind] += size;
    if (kind == WELD_NAME_INDEX && store->packed_bytes[kind] < SMALL_INDEX_BYTES)
        store->packed_bytes[kind = WELD_METADATA] += size;
    for (int i = MIN(store->held[kind].count, OPEN_EXTENTS) - 1; i >= 0; i--)
        if (store->held[kind].extents[i].size - store->held[kind].extents[i].used >= size)
            return take(&store->held[kind].extents[i], size);
    /* What is left of the last ones is lost, so extents are small near the start and the expected
     * end. */
    uint64_t to_end =
        MAX(store->expected_bytes, store->end) - MIN(store->expected_bytes, store->end);
    uint64_t wanted = MIN(store->packed_bytes[kind] / 8, MOST_EXTENT_BYTES);
    if (kind != WELD_NAME_INDEX)
        wanted = MIN(wanted, to_end / 4 / store->team->size);
    bool is_packed = size < PAGE_BYTES / 2 || wanted > 8 * size;
    wanted =
        round_up(is_packed ? round_up(MAX(wanted, size), PAGE_BYTES) : size, store->granule_bytes);
    return take(hold(store, kind, lease(store, wanted), wanted), size);
}

uint64_t weld_store_allocate(struct weld_store *store, enum weld_content kind, uint64_t size)
{
    uint64_t address = store->leases ? allocate_leased(store, kind, size) : store->end;
    store->end = MAX(store->end, address + size);
    return address;
}

static char *find_in(const struct weld_extent *extents, int count, uint64_t address, size_t *size)
{
    for (const struct weld_extent *extent = extents; extent < extents + count; extent++) {
        if (extent->start > address) {
            *size = MIN(*size, extent->start - address);
        } else if (address < extent->start + extent->used) {
            *size = MIN(*size, extent->start + extent->used - address);
            return extent->bytes + (address - extent->start);
        }
    }
    return NULL;
}

/* The memory that holds ADDRESS, or NULL. Shortens *SIZE to the next border of a held extent: HDF5
 * joins freed space across them. */
static char *find_held(struct weld_store *store, uint64_t address, size_t *size)
{
    char *found = NULL;
    for (int kind = 0; !found && kind < WELD_CONTENTS; kind++)
        found = find_in(store->held[kind].extents, store->held[kind].count, address, size);
    found = found ? found : find_in(&store->superblock, 1, address, size);
    return found ? found : find_in(&store->window, 1, address, size);
}

void weld_store_write(struct weld_store *store, const void *data, size_t size, uint64_t address)
{
    weld_activity_step();
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done;
        char *held = find_held(store, address + done, &part);
        if (held)
            memcpy(held, (const char *)data + done, part);
        else
            write_out(store, (const char *)data + done, part, address + done);
    }
}

static void close_window(struct weld_store *store)
{
    if (store->window.bytes)
        write_out(store, store->window.bytes, store->window.used, store->window.start);
    g_free(store->window.bytes);
    store->window = (struct weld_extent){0};
}

/* Opens a window at ADDRESS, which is not held, if small reads are moving along the file there. */
static bool follow_misses(struct weld_store *store, uint64_t address)
{
    store->near_misses =
        address - store->last_miss < PAGE_BYTES ? store->near_misses + 1 : store->near_misses / 2;
    store->last_miss = address;
    if (!store->alone || store->near_misses < MISSES_FOR_A_WINDOW || address >= store->end)
        return false;
    close_window(store);
    size_t size = MIN(WINDOW_BYTES, store->end - address);
    find_held(store, address, &size);
    store->near_misses = 0;
    store->window = (struct weld_extent){address, size, size, g_malloc0(size)};
    if (weld_read_at(store->fd, store->window.bytes, size, address) < 0 && !store->failure)
        store->failure = errno;
    return true;
}

void weld_store_read(struct weld_store *store, void *out, size_t size, uint64_t address)
{
    for (size_t part; size > 0; size -= part, address += part, out = (char *)out + part) {
        part = size;
        const char *held = find_held(store, address, &part);
        bool ok = true;
        if (!held && size < PAGE_BYTES && follow_misses(store, address))
            held = find_held(store, address, &part);
        if (held) {
            memcpy(out, held, part);
        } else if (store->redo && address < store->redo->old_bytes) {
            part = MIN(part, store->redo->old_bytes - address);
            ok = weld_redo_read(store->redo, out, part, address);
        } else {
            ok = weld_read_at(store->fd, memset(out, 0, part), part, address) >= 0;
        }
        if (!ok && !store->failure)
            store->failure = errno;
    }
}

void weld_store_flush(struct weld_store *store)
{
    close_window(store);
    store->alone = false;
    for (struct weld_held_extents *held = store->held; held < store->held + WELD_CONTENTS; held++)
        while (held->count > 0)
            release_oldest(store, held);
}

void weld_store_settle(struct weld_store *store)
{
    weld_store_flush(store);
    int failure = weld_flusher_wait(&store->flusher);
    store->failure = store->failure ? store->failure : failure;
}
