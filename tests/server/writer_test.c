/* A writer checks what HDF5 would take and be corrupted by. */
#include "server/writer.h"
#include "tests/support/scratch.h"
#include <criterion/criterion.h>

TestSuite(writer, .init = scratch_enter, .fini = scratch_leave);

enum { DATASET = 2 };

/* Sends MESSAGE to a writer that has made a dataset of 4 by 4 bytes in chunks of 2 by 2. */
static bool accepts(struct weld_message message, struct weld_error *err)
{
    struct weld_team team = {.size = 1, .of_writers = true};
    struct weld_writer *writer = weld_writer_open(&team, 1, NULL);
    struct weld_sink *sink = weld_writer_sink(writer, 0);
    g_autoptr(GString) format = g_string_new(NULL);
    struct weld_dataset dataset;
    weld_put_format(format, &(struct weld_format){0});
    weld_dataset_init(&dataset, weld_type_known(H5T_STD_U8LE), 2, (hsize_t[]){4, 4});
    dataset.layout = H5D_CHUNKED;
    dataset.chunk[0] = dataset.chunk[1] = 2;
    cr_assert(weld_send(sink, &(struct weld_message){WELD_OPEN, .name = "out.h5"}, err) &&
              weld_send(sink, &(struct weld_message){WELD_START, .payload = weld_bytes_of(format)},
                        err) &&
              weld_send(sink,
                        &(struct weld_message){WELD_DATASET, .id = DATASET, .parent = WELD_ROOT_ID,
                                               .name = "d", .dataset = &dataset},
                        err));
    bool ok = weld_send(sink, &message, err);
    weld_writer_close(writer);
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    cr_assert_null(g_dir_read_name(folder), "a job that was not committed leaves no file");
    cr_assert_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP), 0);
    return ok;
}

static struct weld_message chunk(const hsize_t *start, size_t size)
{
    return (struct weld_message){WELD_CHUNK, .id = DATASET, .rank = 2, .start = start,
                                 .payload = {"12345", size}};
}

Test(writer, a_chunk_must_have_its_place_and_size)
{
    struct weld_error err;
    cr_expect(accepts(chunk((hsize_t[]){2, 2}, 4), &err));
    cr_expect_not(accepts(chunk((hsize_t[]){0, 4}, 4), &err));
    cr_expect_not(accepts(chunk((hsize_t[]){1, 0}, 4), &err));
    cr_expect_not(accepts(chunk((hsize_t[]){0, 0}, 5), &err));
    cr_expect_str_eq(err.message, "out.h5: a chunk has the wrong place or size for its dataset");
}

Test(writer, names_ids_and_turns_are_checked)
{
    struct weld_error err;
    cr_expect(accepts(
        (struct weld_message){WELD_GROUP, .id = 3, .parent = WELD_ROOT_ID, .name = "g"}, &err));
    cr_expect_not(accepts(
        (struct weld_message){WELD_GROUP, .id = 3, .parent = WELD_ROOT_ID, .name = "a/b"}, &err));
    cr_expect_not(accepts(
        (struct weld_message){WELD_GROUP, .id = DATASET, .parent = WELD_ROOT_ID, .name = "g"},
        &err));
    cr_expect_not(
        accepts((struct weld_message){WELD_GROUP, .id = 3, .parent = DATASET, .name = "g"}, &err));
    cr_expect_not(accepts((struct weld_message){.kind = WELD_COMMIT}, &err));
}
