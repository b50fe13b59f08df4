/* Opening an output in one process: by its path, or through a daemon. */
#include "launch/library/open.h"

struct alone {
    struct weld_file file;
    struct weld_outlet *outlet;
    struct weld_gatherer *gatherer;
};

static void release(struct weld_file *file)
{
    struct alone *alone = (struct alone *)file;
    weld_gatherer_close(alone->gatherer);
    g_free(alone->outlet);
    g_free(alone);
}

struct weld_file *weld_file_alone(struct weld_outlet *outlet, const char *name, enum weld_mode mode,
                                  size_t buffer_bytes)
{
    struct alone *alone = g_new(struct alone, 1);
    weld_file_init(&alone->file, name, mode, buffer_bytes);
    alone->outlet = outlet;
    alone->gatherer = weld_gatherer_open(outlet, 1, alone->file.team.buffer_bytes);
    alone->file.sink = weld_gatherer_sink(alone->gatherer, 0);
    alone->file.release = release;
    return &alone->file;
}

/* The first dump begins at once, so that a wrong path or address shows here. */
static int open_alone(struct weld_outlet *outlet, const char *name, enum weld_mode mode,
                      size_t buffer_bytes, struct weld_file **file, struct weld_error *err)
{
    bool ok;
    {
        WELD_CALL;
        ok = weld_file_begin(*file = weld_file_alone(outlet, name, mode, buffer_bytes), err);
    }
    if (!ok)
        g_clear_pointer(file, weld_close);
    return weld_call_status(ok, err);
}

int weld_open(const char *path, enum weld_mode mode, size_t buffer_bytes, struct weld_file **file,
              struct weld_error *err)
{
    return open_alone(weld_outlet_here(), path, mode, buffer_bytes, file, err);
}

int weld_open_daemon(const char *address, const char *key_file, const char *name,
                     enum weld_mode mode, size_t buffer_bytes, struct weld_file **file,
                     struct weld_error *err)
{
    return open_alone(weld_outlet_daemon(address, key_file), name, mode, buffer_bytes, file, err);
}
