/* The redo log. */
#include "server/redo.h"
#include "proto/base/io.h"
#include "proto/wire/pack.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#define MAGIC "h5weld redo log"

enum {
    VERSION = 1,
    SECTOR = 512,
    BEGIN_AT = 0,
    COMMIT_AT = SECTOR,
    PAGE = 64 << 10,
    SLOT_HEAD = 4096,
    FIRST_SLOT_AT = 4096
};

/* Little-endian. A power cut can tear a page, so each old sector has its own hash. */
struct slot {
    uint64_t checksum, page;
    uint32_t old_hashes[PAGE / SECTOR];
    char unused[SLOT_HEAD - 16 - 4 * PAGE / SECTOR];
    char bytes[PAGE];
};

static uint64_t slot_at(uint64_t slot)
{
    return FIRST_SLOT_AT + slot * sizeof(struct slot);
}

static uint64_t slot_checksum(const struct slot *slot)
{
    return GUINT64_TO_LE(XXH3_64bits(&slot->page, sizeof *slot - sizeof slot->checksum));
}

static uint32_t sector_hash(const char *page, size_t sector)
{
    return GUINT32_TO_LE((uint32_t)XXH3_64bits(page + sector * SECTOR, SECTOR));
}

static size_t page_bytes(const struct weld_redo *redo, uint64_t page)
{
    return MIN(PAGE, redo->old_bytes - page * PAGE);
}

static bool read_exactly(int fd, void *out, size_t size, uint64_t offset)
{
    errno = EIO;
    return weld_read_at(fd, out, size, offset) == (ssize_t)size;
}

static bool read_old_page(const struct weld_redo *redo, uint64_t page, char out[PAGE])
{
    memset(out, 0, PAGE);
    return weld_read_at(redo->output_fd, out, page_bytes(redo, page), page * PAGE) >= 0;
}

/* A record is one sector: a checksum, then fields. */
static bool write_record(int fd, const GString *fields, uint64_t at)
{
    uint64_t sector[SECTOR / 8] = {0};
    memcpy(sector + 1, fields->str, fields->len);
    sector[0] = GUINT64_TO_LE(XXH3_64bits(sector + 1, SECTOR - 8));
    return weld_write_at(fd, sector, SECTOR, at);
}

static struct weld_cursor record_fields(const uint64_t *sector)
{
    struct weld_cursor in = weld_cursor_on((struct weld_bytes){sector + 1, SECTOR - 8});
    in.bad = sector[0] != GUINT64_TO_LE(XXH3_64bits(sector + 1, SECTOR - 8));
    return in;
}

bool weld_redo_load(struct weld_redo *redo, struct weld_error *err)
{
    uint64_t records[2][SECTOR / 8] = {0};
    if (weld_read_at(redo->log_fd, records, sizeof records, BEGIN_AT) < 0)
        return weld_fail_errno(err, "read its redo log");
    struct weld_cursor in = record_fields(records[0]);
    redo->begun = g_str_equal(weld_get_text(&in), MAGIC);
    uint64_t version = weld_get_uint(&in);
    if (redo->begun && version != VERSION)
        return weld_fail(
            err, "its redo log has format %" PRIu64 "; recover it with the h5weld that wrote it",
            version);
    redo->in_place = weld_get_uint(&in);
    g_strlcpy(redo->suffix, weld_get_text(&in), sizeof redo->suffix);
    g_strdelimit(redo->suffix, "/", '_');
    redo->old_bytes = weld_get_uint(&in);
    redo->superblock_hash = weld_get_uint(&in);

    in = record_fields(records[1]);
    redo->page_count = weld_get_uint(&in);
    redo->new_bytes = weld_get_uint(&in);
    redo->committed = !in.bad;
    return redo->begun || !redo->committed || weld_fail(err, "its redo log is damaged");
}

static uint64_t superblock_hash(const struct weld_redo *redo)
{
    char bytes[SECTOR] = {0};
    int64_t at = weld_superblock_offset(redo->output_fd);
    if (at < 0 || (uint64_t)at > redo->old_bytes ||
        weld_read_at(redo->output_fd, bytes, MIN(SECTOR, redo->old_bytes - at), at) < 0)
        return 0;
    return XXH3_64bits(bytes, sizeof bytes);
}

bool weld_redo_output_unchanged(const struct weld_redo *redo)
{
    return superblock_hash(redo) == redo->superblock_hash;
}

bool weld_redo_begin(struct weld_redo *redo)
{
    redo->begun = true;
    redo->slots = g_hash_table_new(NULL, NULL);
    redo->superblock_hash = redo->in_place ? superblock_hash(redo) : 0;
    g_autoptr(GString) fields = g_string_new(NULL);
    weld_put_text(fields, MAGIC);
    weld_put_uint(fields, VERSION);
    weld_put_uint(fields, redo->in_place);
    weld_put_text(fields, redo->suffix);
    weld_put_uint(fields, redo->old_bytes);
    weld_put_uint(fields, redo->superblock_hash);
    return write_record(redo->log_fd, fields, BEGIN_AT) &&
           (!redo->in_place || fdatasync(redo->log_fd) == 0);
}

void weld_redo_fini(struct weld_redo *redo)
{
    g_clear_pointer(&redo->slots, g_hash_table_unref);
}

static bool add_page(struct weld_redo *redo, uint64_t page, const void *data, size_t size,
                     size_t within)
{
    g_autofree struct slot *slot = g_new0(struct slot, 1);
    if (!read_old_page(redo, page, slot->bytes))
        return false;
    slot->page = GUINT64_TO_LE(page);
    for (size_t sector = 0; sector < PAGE / SECTOR; sector++)
        slot->old_hashes[sector] = sector_hash(slot->bytes, sector);
    if (size)
        memcpy(slot->bytes + within, data, size);
    g_hash_table_insert(redo->slots, GSIZE_TO_POINTER(page), GSIZE_TO_POINTER(++redo->page_count));
    return weld_write_at(redo->log_fd, slot, sizeof *slot, slot_at(redo->page_count - 1));
}

/* Where the log holds the output's byte at OFFSET, or 0. */
static uint64_t logged_at(const struct weld_redo *redo, uint64_t offset)
{
    size_t slot =
        GPOINTER_TO_SIZE(g_hash_table_lookup(redo->slots, GSIZE_TO_POINTER(offset / PAGE)));
    return slot ? slot_at(slot - 1) + SLOT_HEAD + offset % PAGE : 0;
}

bool weld_redo_write(struct weld_redo *redo, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0, part; done < size; done += part, offset += part) {
        part = MIN(size - done, PAGE - offset % PAGE);
        uint64_t at = logged_at(redo, offset);
        const char *bytes = (const char *)data + done;
        if (!(at ? weld_write_at(redo->log_fd, bytes, part, at)
                 : add_page(redo, offset / PAGE, bytes, part, offset % PAGE)))
            return false;
    }
    return true;
}

bool weld_redo_read(struct weld_redo *redo, void *out, size_t size, uint64_t offset)
{
    for (size_t done = 0, part; done < size; done += part, offset += part) {
        part = MIN(size - done, PAGE - offset % PAGE);
        uint64_t at = logged_at(redo, offset);
        if (!read_exactly(at ? redo->log_fd : redo->output_fd, (char *)out + done, part,
                          at ? at : offset))
            return false;
    }
    return true;
}

bool weld_redo_prepare(struct weld_redo *redo, uint64_t new_bytes)
{
    redo->new_bytes = new_bytes;
    /* With the superblock in the log, recovery notices any other program that grew the file. */
    uint64_t superblock = MAX(0, weld_superblock_offset(redo->output_fd));
    if (!logged_at(redo, superblock) && !add_page(redo, superblock / PAGE, NULL, 0, 0))
        return false;
    g_autofree struct slot *slot = g_new(struct slot, 1);
    for (uint64_t i = 0; i < redo->page_count; i++) {
        if (!read_exactly(redo->log_fd, slot, sizeof *slot, slot_at(i)))
            return false;
        slot->checksum = slot_checksum(slot);
        if (!weld_write_at(redo->log_fd, slot, sizeof slot->checksum, slot_at(i)))
            return false;
    }
    return ftruncate(redo->output_fd, (off_t)MAX(new_bytes, redo->old_bytes)) == 0 &&
           fdatasync(redo->output_fd) == 0 && fdatasync(redo->log_fd) == 0;
}

bool weld_redo_commit(struct weld_redo *redo)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    weld_put_uint(fields, redo->page_count);
    weld_put_uint(fields, redo->new_bytes);
    redo->committed = write_record(redo->log_fd, fields, COMMIT_AT) && fdatasync(redo->log_fd) == 0;
    if (redo->committed)
        return true;
    /* The record may be on disk all the same. Unless it surely is not, the new bytes must stay. */
    int cause = errno;
    redo->committed = ftruncate(redo->log_fd, COMMIT_AT) != 0 || fdatasync(redo->log_fd) != 0;
    errno = cause;
    return false;
}

bool weld_redo_check(struct weld_redo *redo, struct weld_error *err)
{
    g_autofree struct slot *slot = g_new(struct slot, 1);
    g_autofree char *now = g_malloc(PAGE);
    struct stat about;
    if (fstat(redo->output_fd, &about) != 0)
        return weld_fail_errno(err, "read");
    uint64_t size = about.st_size;
    bool same = size == redo->new_bytes || size == MAX(redo->old_bytes, redo->new_bytes);
    for (uint64_t i = 0; same && i < redo->page_count; i++) {
        if (!read_exactly(redo->log_fd, slot, sizeof *slot, slot_at(i)) ||
            slot->checksum != slot_checksum(slot))
            return weld_fail(err, "its redo log is damaged");
        uint64_t page = GUINT64_FROM_LE(slot->page);
        if (!read_old_page(redo, page, now))
            return weld_fail_errno(err, "read");
        for (size_t at = 0; same && at < PAGE && page * PAGE + at < redo->new_bytes; at += SECTOR)
            same = sector_hash(now, at / SECTOR) == slot->old_hashes[at / SECTOR] ||
                   memcmp(now + at, slot->bytes + at,
                          MIN(SECTOR, redo->new_bytes - page * PAGE - at)) == 0;
    }
    return same || weld_fail(err, "another program has changed it since an append was cut short");
}

bool weld_redo_apply(struct weld_redo *redo)
{
    g_autofree struct slot *slot = g_new(struct slot, 1);
    for (uint64_t i = 0; i < redo->page_count; i++) {
        if (!read_exactly(redo->log_fd, slot, sizeof *slot, slot_at(i)))
            return false;
        uint64_t page = GUINT64_FROM_LE(slot->page);
        if (!weld_write_at(redo->output_fd, slot->bytes, page_bytes(redo, page), page * PAGE))
            return false;
    }
    return ftruncate(redo->output_fd, (off_t)redo->new_bytes) == 0 &&
           fdatasync(redo->output_fd) == 0;
}
