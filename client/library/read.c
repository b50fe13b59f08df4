/* The batched read: finds each request's dataset, in the order of the file, and then reads all. */
#include "client/input/driver.h"
#include "client/library/request.h"
#include <uv.h>

struct weld_reader {
    struct weld_input input;
    struct weld_counters counters;
    hid_t file, own_links; /* a link access list that leaves the file by no link */
    int fd;
    struct weld_packed packed;
};

struct entry {
    struct weld_request *request;
    const char *path;
    struct weld_item_rows rows;
    uint64_t address; /* of its dataset, if a hard link names it */
};

int weld_reader_open(const char *path, struct weld_reader **reader, struct weld_error *err)
{
    WELD_CALL;
    g_autofree struct weld_reader *opened = g_new0(struct weld_reader, 1);
    g_autofree char *name = g_strdup(path);
    *reader = NULL;
    opened->input = (struct weld_input){.path = name, .nest = ""};
    weld_hid file = weld_input_open(&opened->input, &opened->counters, err);
    if (file < 0)
        return weld_call_status(weld_fail_in(err, "%s", path), err);
    opened->fd = weld_input_descriptor(file);
    opened->file = weld_hid_steal(&file);
    opened->own_links = weld_hdf5_own_links();
    g_steal_pointer(&name);
    *reader = g_steal_pointer(&opened);
    return WELD_OK;
}

void weld_reader_close(struct weld_reader *reader)
{
    WELD_CALL;
    if (!reader)
        return;
    H5Fclose(reader->file);
    H5Pclose(reader->own_links);
    weld_packed_fini(&reader->packed);
    g_free((char *)reader->input.path);
    g_free(reader);
}

static int by_path(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    return left->path == right->path ? 0 : strcmp(left->path, right->path);
}

static int by_address(const void *a, const void *b)
{
    int order = weld_compare_numbers(&((const struct entry *)a)->address,
                                     &((const struct entry *)b)->address);
    return order ? order : by_path(a, b);
}

static bool fail_in_request(const struct weld_request *request, struct weld_error *err)
{
    return weld_fail_in(err, "%s%s%s", request->item ? request->item : "", request->item ? "/" : "",
                        request->dataset);
}

/* Names are looked up in their order, and objects opened in theirs: each keeps to what is cached.
 */
static bool list_entries(struct weld_reader *reader, struct weld_request *requests,
                         struct entry *entries, size_t count, struct weld_error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct weld_request *request = &requests[i];
        entries[i] = (struct entry){.request = request, .path = request->dataset};
        if (!request->dataset)
            return weld_fail_usage(err, "request %zu names no dataset", i);
        if (request->item && !weld_packed_find(&reader->packed, reader->file, request->item,
                                               request->dataset, &entries[i].rows, err))
            return fail_in_request(request, err);
        entries[i].path = request->item ? entries[i].rows.data : request->dataset;
    }
    qsort(entries, count, sizeof *entries, by_path);
    for (size_t i = 0; i < count; i++) {
        H5L_info_t link;
        bool repeats = i > 0 && by_path(&entries[i - 1], &entries[i]) == 0;
        entries[i].address =
            repeats ? entries[i - 1].address
            : H5Lget_info(reader->file, entries[i].path, &link, reader->own_links) >= 0 &&
                    link.type == H5L_TYPE_HARD
                ? link.u.address
                : 0;
    }
    qsort(entries, count, sizeof *entries, by_address);
    return true;
}

static bool open_entry(struct weld_reader *reader, const struct entry *entry,
                       struct weld_open_shelf *open, struct weld_arena *arena,
                       struct weld_error *err)
{
    weld_shelf_close(open);
    hid_t dataset = entry->address ? H5Oopen_by_addr(reader->file, entry->address)
                                   : H5Oopen(reader->file, entry->path, H5P_DEFAULT);
    return weld_shelf_open(open, &reader->input, entry->path, dataset,
                           entry->address ? NULL : "a soft or external link leads to it", arena,
                           err);
}

static bool read_all(struct weld_reader *reader, struct weld_request *requests, size_t count,
                     int threads, struct weld_read_report *report, struct weld_error *err)
{
    g_autofree struct entry *entries = g_new(struct entry, count + 1);
    g_autoptr(GArray) segments =
        g_array_sized_new(false, false, sizeof(struct weld_segment), MIN(count, G_MAXINT));
    g_auto(weld_arena) arena = {0};
    struct weld_open_shelf open = {0};
    bool ok = list_entries(reader, requests, entries, count, err);
    for (size_t i = 0; ok && i < count; i++) {
        struct weld_request *request = entries[i].request;
        ok = (((i > 0 && by_path(&entries[i - 1], &entries[i]) == 0) ||
               open_entry(reader, &entries[i], &open, &arena, err)) &&
              weld_request_resolve(request, request->item ? &entries[i].rows : NULL, &open,
                                   segments, &arena, err)) ||
             fail_in_request(request, err);
        report->slow_requests += ok && request->slow_because;
    }
    weld_shelf_close(&open);
    return ok &&
           weld_batch_run(reader->fd, segments,
                          threads > 0 ? threads : (int)uv_available_parallelism(), report, err);
}

int weld_read(struct weld_reader *reader, struct weld_request *requests, size_t count, int threads,
              struct weld_read_report *report, struct weld_error *err)
{
    WELD_CALL;
    struct weld_read_report made = {0};
    g_autofree bool *allocates = g_new(bool, count + 1);
    for (size_t i = 0; i < count; i++)
        allocates[i] = !requests[i].buffer;
    bool ok = read_all(reader, requests, count, threads, &made, err) ||
              weld_fail_in(err, "%s", reader->input.path);
    for (size_t i = 0; !ok && i < count; i++)
        if (allocates[i])
            g_clear_pointer(&requests[i].buffer, free);
    made.bytes_read += reader->counters.bytes_read;
    for (int i = 0; i < WELD_SIZE_CLASSES; i++)
        made.reads += reader->counters.read_sizes[i];
    reader->counters = (struct weld_counters){0};
    if (report)
        *report = made;
    return weld_call_status(ok, err);
}
