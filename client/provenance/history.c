/* Provenance as an output stores it: a chain of unnamed datasets, so that an append writes little
 * but its own. */
#include "client/provenance/history.h"
#include "client/input/driver.h"
#include <xxhash.h>

enum { VERSION = 1, REWRITTEN_BYTES = 256 << 10 };

static void put_record(GString *out, const struct weld_record *record)
{
    const char *texts[] = {record->job, record->command, record->selection, record->version};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        weld_put_text(out, texts[i]);
    weld_put_uints(out,
                   (hsize_t[]){record->time_seconds, record->on_foreign_data, record->input_count,
                               record->aside_count},
                   4);
    for (size_t i = 0; i < record->input_count; i++)
        weld_put_identity(out, &record->inputs[i]);
    for (const struct weld_aside *aside = record->asides;
         aside != record->asides + record->aside_count; aside++) {
        weld_put_uint(out, aside->input);
        weld_put_text(out, aside->path);
        if (aside->path)
            weld_put_attribute(out, &aside->attribute);
        else
            weld_put_bytes(out, aside->attribute.value);
    }
}

static bool get_record(struct weld_cursor *in, struct weld_record *record, struct weld_arena *arena,
                       struct weld_error *err)
{
    const char **texts[] = {&record->job, &record->command, &record->selection, &record->version};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = weld_get_text(in);
    record->time_seconds = weld_get_uint(in);
    record->on_foreign_data = weld_get_uint(in);
    record->input_count = weld_get_count(in);
    record->aside_count = weld_get_count(in);
    record->inputs = weld_arena_new(arena, struct weld_identity, record->input_count);
    record->asides = weld_arena_new(arena, struct weld_aside, record->aside_count);
    for (size_t i = 0; i < record->input_count; i++)
        weld_get_identity(in, &record->inputs[i]);
    for (struct weld_aside *aside = record->asides;
         aside < record->asides + record->aside_count && !in->bad; aside++) {
        hsize_t dims[WELD_MAX_RANK];
        aside->input = weld_get_uint(in);
        in->bad |= aside->input >= record->input_count;
        if (!(aside->path = weld_get_text_or_null(in)))
            aside->attribute.value = weld_get_bytes(in);
        else if (!weld_get_attribute(in, &aside->attribute, dims, err))
            return false;
        aside->attribute.dims =
            weld_arena_copy(arena, dims, MAX(aside->attribute.rank, 0) * sizeof *dims);
    }
    return !in->bad || weld_fail(err, "its provenance is damaged");
}

/* LINK is "VERSION:ADDRESS:CHECKSUM". */
static bool read_entry(struct weld_history *history, hid_t file, const char *link,
                       struct weld_bytes *entry, struct weld_error *err)
{
    g_auto(GStrv) fields = g_strsplit(link, ":", 3);
    if (g_strv_length(fields) == 3 && g_ascii_strtoull(fields[0], NULL, 10) > VERSION)
        return weld_fail(err, "its provenance has format %s, which needs a later h5weld",
                         fields[0]);
    uint64_t address = g_strv_length(fields) == 3 ? g_ascii_strtoull(fields[1], NULL, 10) : 0;
    weld_hid creation = H5Fget_create_plist(file);
    hsize_t base = 0;
    char signature[4] = "";
    H5Pget_userblock(creation, &base);
    /* After h5repack the address holds anything at all. */
    bool is_object =
        address &&
        weld_raw_read(weld_raw_of(file), base + address, sizeof signature, signature, err) &&
        memcmp(signature, "OHDR", 4) == 0;
    weld_hid dataset = is_object ? H5Oopen_by_addr(file, address) : H5I_INVALID_HID;
    uint64_t offset = H5Dget_offset(dataset),
             size = offset == HADDR_UNDEF ? 0 : H5Dget_storage_size(dataset);
    void *bytes = weld_arena_alloc(&history->arena, MIN(size, WELD_MAX_CHUNK_BYTES));
    *entry = (struct weld_bytes){bytes, size};
    if (link == history->link) {
        history->newest = *entry;
        history->newest_address = address;
    }
    return (size > 0 && size <= WELD_MAX_CHUNK_BYTES &&
            weld_raw_read(weld_raw_of(file), offset, size, bytes, err) &&
            XXH3_64bits(bytes, size) == g_ascii_strtoull(fields[2], NULL, 16)) ||
           weld_fail(err, "its provenance is gone, as after h5repack");
}

static const char *read_link(hid_t file, struct weld_arena *arena)
{
    char text[128] = "";
    weld_hid attribute = H5Aopen(file, WELD_PROVENANCE_ATTRIBUTE, H5P_DEFAULT);
    weld_hid type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, sizeof text);
    if (attribute >= 0 && H5Aget_storage_size(attribute) < sizeof text) {
        weld_hid space = H5Aget_space(attribute);
        if (H5Sget_simple_extent_npoints(space) == 1)
            H5Aread(attribute, type, text);
    }
    return attribute >= 0 ? weld_arena_text(arena, text) : NULL;
}

bool weld_history_load(struct weld_history *history, hid_t file, struct weld_error *err)
{
    *history =
        (struct weld_history){.records = g_array_new(false, true, sizeof(struct weld_record))};
    history->link = read_link(file, &history->arena);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct weld_cursor));
    for (const char *link = history->link; link;) {
        struct weld_bytes entry;
        if (!read_entry(history, file, link, &entry, err))
            return false;
        struct weld_cursor in = weld_cursor_on(entry);
        link = weld_get_text_or_null(&in);
        g_array_append_val(entries, in);
    }
    for (guint i = entries->len; i-- > 0;)
        for (struct weld_cursor *in = &g_array_index(entries, struct weld_cursor, i);
             weld_cursor_more(in);) {
            struct weld_record record;
            if (!get_record(in, &record, &history->arena, err))
                return false;
            g_array_append_val(history->records, record);
        }
    return true;
}

bool weld_history_tells_all(const struct weld_history *history)
{
    for (guint i = 0; history->records && i < history->records->len; i++)
        if (g_array_index(history->records, struct weld_record, i).on_foreign_data)
            return false;
    return history->records && history->records->len > 0;
}

void weld_history_fini(struct weld_history *history)
{
    g_clear_pointer(&history->records, g_array_unref);
    weld_arena_clear(&history->arena);
}

bool weld_history_store(struct weld_sink *sink, const struct weld_history *held,
                        const struct weld_record *records, size_t count, struct weld_error *err)
{
    g_autoptr(GString) entry = g_string_new(NULL), reply = g_string_new(NULL);
    const char *earlier = held ? held->link : NULL;
    /* An entry for each append would lie between the holes of replaced chunks, and keep them apart.
     */
    bool replaces = earlier && held->newest.size < REWRITTEN_BYTES;
    if (replaces)
        weld_put_raw(entry, held->newest);
    else
        weld_put_text(entry, earlier);
    for (size_t i = 0; i < count; i++)
        put_record(entry, &records[i]);
    if (!sink->apply(sink,
                     &(struct weld_message){WELD_UNNAMED,
                                            .number = replaces ? held->newest_address : 0,
                                            .payload = weld_bytes_of(entry)},
                     reply, err))
        return false;
    g_auto(weld_arena) arena = {0};
    struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
    /* As text: an attribute of reference type makes PyTables warn. */
    char *link =
        weld_arena_printf(&arena, "%d:%" PRIu64 ":%016" PRIx64, VERSION, weld_get_uint(&in),
                          (uint64_t)XXH3_64bits(entry->str, entry->len));
    return weld_send(sink,
                     &(struct weld_message){WELD_ATTRIBUTE, WELD_REPLACE, WELD_ROOT_ID,
                                            .attribute = weld_attribute_from_text(
                                                &arena, WELD_PROVENANCE_ATTRIBUTE, link)},
                     err);
}
