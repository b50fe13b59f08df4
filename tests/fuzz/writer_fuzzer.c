/* libFuzzer's input is a frame of messages for a writer that has a few objects. */
#include "proto/transport/hello.h"
#include "proto/transport/stream.h"
#include "server/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { GROUP = 2, CHUNKED, CONTIGUOUS, STRINGS, MOST_ELEMENTS = 1 << 20 };

struct guard {
    struct weld_sink sink;
    struct weld_sink *writer;
};

/* A client may ask for a terabyte of fill values; that is work, not a fault. */
static bool pass_modest(struct weld_sink *sink, const struct weld_message *message, GString *reply,
                        struct weld_error *err)
{
    const struct weld_dataset *dataset = message->dataset;
    if (message->kind == WELD_COMMIT ||
        (dataset && MAX(weld_dataset_bytes(dataset), weld_chunk_bytes(dataset)) > MOST_ELEMENTS) ||
        (dataset && dataset->type->size > MOST_ELEMENTS) ||
        (message->kind == WELD_RESIZE &&
         weld_element_count(message->rank, message->count) > MOST_ELEMENTS))
        return false;
    return ((struct guard *)sink)
        ->writer->apply(((struct guard *)sink)->writer, message, reply, err);
}

static void furnish(struct weld_sink *sink, GString *example)
{
    g_autoptr(GString) format = g_string_new(NULL);
    g_auto(weld_arena) arena = {0};
    weld_hid text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, H5T_VARIABLE);
    struct weld_dataset chunked, contiguous, strings;
    weld_put_format(format, &(struct weld_format){0});
    weld_dataset_init(&contiguous, weld_type_known(H5T_IEEE_F32LE), 1, (hsize_t[]){4});
    weld_dataset_init(&strings, weld_type_known(text), 1, (hsize_t[]){2});
    chunked = contiguous;
    chunked.layout = H5D_CHUNKED;
    chunked.chunk[0] = 1;
    chunked.max[0] = H5S_UNLIMITED;
    const struct weld_message messages[] =
        {
            {WELD_OPEN, .name = "out.h5"},
            {WELD_START, .payload = weld_bytes_of(format)},
            {WELD_GROUP, .id = GROUP, .parent = WELD_ROOT_ID, .name = "g"},
            {WELD_DATASET, .id = CHUNKED, .parent = GROUP, .name = "a", .dataset = &chunked},
            {WELD_DATASET, .id = CONTIGUOUS, .parent = GROUP, .name = "b", .dataset = &contiguous},
            {WELD_DATASET, .id = STRINGS, .parent = GROUP, .name = "c", .dataset = &strings},
        },
                              examples[] = {
                                  {WELD_DATASET, .id = 9, .parent = GROUP, .name = "d",
                                   .dataset = &chunked},
                                  {WELD_DATASET, .id = 10, .name = "", .dataset = &strings},
                                  {WELD_ATTRIBUTE, .id = GROUP,
                                   .attribute = weld_attribute_from_text(&arena, "n", "v")},
                                  {WELD_ATTRIBUTE, .id = GROUP,
                                   .attribute = weld_attribute_from_live(
                                       &arena, "r", weld_type_known(H5T_STD_REF_DSETREG), 0, NULL,
                                       (char[16]){0})},
                              };
    struct weld_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
        if (!weld_send(sink, &messages[i], &err))
            g_error("%s", err.message);
    for (size_t i = 0; example && i < G_N_ELEMENTS(examples); i++)
        weld_put_message(example, &examples[i]);
}

/* The first byte is the size of the payload, which comes last. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *root;
    g_autoptr(GString) example = root ? NULL : g_string_append_c(g_string_new(NULL), 0);
    if (!root) {
        weld_hdf5_start();
        g_autofree char *folder = g_dir_make_tmp("h5weld-fuzz-XXXXXX", NULL);
        root = realpath(folder, NULL);
    }
    struct weld_team team = {.size = 1, .of_writers = true};
    struct weld_writer *writer = weld_writer_open(&team, 1, root);
    struct guard guard = {{.apply = pass_modest}, weld_writer_sink(writer, 0)};
    furnish(guard.writer, example);
    if (example && g_getenv("H5WELD_FUZZ_SEED_FILE"))
        g_file_set_contents(g_getenv("H5WELD_FUZZ_SEED_FILE"), example->str, (gssize)example->len,
                            NULL);

    size_t payload = size ? MIN(data[0], size - 1) : 0;
    struct weld_frame frame = {.head = {data + (size > 0), size - (size > 0) - payload},
                               .payload = {data + size - payload, payload}};
    g_autoptr(GString) reply = g_string_new(NULL);
    struct weld_error err;
    struct weld_hello hello;
    bool replied;
    weld_get_hello(frame.head, &hello, &err);
    weld_stream_apply(&frame, &guard.sink, reply, &replied, &err);
    weld_writer_close(writer);
    return 0;
}
