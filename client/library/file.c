/* The calls on an open output, but for the put. */
#include "client/library/file.h"

void weld_file_init(struct weld_file *file, const char *name, enum weld_mode mode,
                    uint64_t buffer_bytes)
{
    *file = (struct weld_file){
        .team = {.size = 1,
                 .buffer_bytes = buffer_bytes ? buffer_bytes : WELD_DEFAULT_BUFFER_BYTES},
        .name = g_strdup(name),
        .mode = mode};
    file->assembler = weld_assembler_open(&file->team, NULL, 0);
}

char *weld_object_path(const char *path)
{
    return g_canonicalize_filename(path + strspn(path, "/"), "/");
}

bool weld_file_ask(struct weld_file *file, struct weld_message message, GString *reply,
                   struct weld_error *err)
{
    if (!file->sink->apply(file->sink, &message, g_string_truncate(reply, 0), err))
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
    const char *failure = weld_get_text_or_null(&in);
    if (failure)
        return weld_fail(err, "%s", failure);
    g_string_erase(reply, 0, (gssize)in.at);
    return true;
}

bool weld_file_begin(struct weld_file *file, struct weld_error *err)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    uint64_t flags = file->mode == WELD_MODE_APPEND    ? WELD_APPEND
                     : file->mode == WELD_MODE_REPLACE ? WELD_FORCE
                                                       : 0;
    bool was_in_dump = file->in_dump;
    file->in_dump = true;
    return was_in_dump ||
           weld_file_ask(file, (struct weld_message){WELD_OPEN, flags, .name = file->name}, reply,
                         err);
}

int weld_file_conclude(struct weld_file *file, bool ok, struct weld_error *err)
{
    if (!ok)
        weld_send(file->sink, &(struct weld_message){WELD_COMMENT, .text = err->message},
                  &(struct weld_error){0});
    return weld_call_status(ok, err);
}

static int set(struct weld_file *file, const char *object, const struct weld_attribute *attribute,
               struct weld_error *err)
{
    g_autofree char *path = weld_object_path(object);
    return weld_file_conclude(
        file,
        weld_file_begin(file, err) &&
            weld_send(file->sink, &(struct weld_message){WELD_FIND, .name = path}, err) &&
            weld_send(file->sink, &(struct weld_message){WELD_ATTRIBUTE, .attribute = attribute},
                      err),
        err);
}

int weld_set_attribute(struct weld_file *file, const char *object, const char *name,
                       enum weld_element element, const void *values, size_t count,
                       struct weld_error *err)
{
    WELD_CALL;
    g_auto(weld_arena) arena = {0};
    const struct weld_type *type = weld_element_type(element, err);
    if (!type || !(weld_product(count, type->size) <= WELD_MAX_ATTRIBUTE_BYTES ||
                   weld_fail_usage(err, "it is over the limit of 1 GiB")))
        return weld_file_conclude(file, weld_fail_in(err, "%s: %s@%s", file->name, object, name),
                                  err);
    return set(file, object,
               weld_attribute_from_live(&arena, name, type, count != 1, (hsize_t[]){count}, values),
               err);
}

int weld_set_text(struct weld_file *file, const char *object, const char *name, const char *text,
                  struct weld_error *err)
{
    WELD_CALL;
    g_auto(weld_arena) arena = {0};
    return set(file, object, weld_attribute_from_text(&arena, name, text), err);
}

int weld_commit(struct weld_file *file, struct weld_error *err)
{
    WELD_CALL;
    g_autoptr(GString) counters = g_string_new(NULL), reply = g_string_new(NULL);
    weld_put_counters(counters, &file->team.counters);
    /* Whatever has failed so far, the other ranks wait for this one's commit, whose reply says so.
     */
    if (weld_file_begin(file, err))
        weld_file_ask(file, (struct weld_message){WELD_UNNAMED, .payload = weld_bytes_of(counters)},
                      reply, err);
    bool ok = weld_file_ask(file, (struct weld_message){.kind = WELD_COMMIT}, reply, err);
    file->team.counters = (struct weld_counters){0};
    file->in_dump = false;
    if (ok) {
        struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
        g_free(file->report);
        file->report = g_strdup(weld_get_text(&in));
        file->mode = WELD_MODE_APPEND;
    }
    return weld_call_status(ok, err);
}

int weld_switch(struct weld_file *file, const char *path, enum weld_mode mode,
                struct weld_error *err)
{
    WELD_CALL;
    if (file->in_dump)
        return weld_file_conclude(
            file, weld_fail_usage(err, "%s: commit before switching to %s", file->name, path), err);
    g_free(file->name);
    file->name = g_strdup(path);
    file->mode = mode;
    return WELD_OK;
}

const char *weld_last_report(const struct weld_file *file)
{
    return file->report;
}

void weld_close(struct weld_file *file)
{
    WELD_CALL;
    if (!file)
        return;
    file->sink->close(file->sink);
    weld_assembler_close(file->assembler);
    g_free(file->name);
    g_free(file->report);
    file->release(file);
}
