/* The batched read gives what H5Dread gives, and the library lives beside its caller's own HDF5. */
#include "proto/base/hdf5.h"
#include "tests/support/scratch.h"
#include <criterion/criterion.h>
#include <glib.h>
#include <h5weld/h5weld.h>

TestSuite(library, .init = scratch_enter, .fini = scratch_leave);

enum { ROWS = 300, COLUMNS = 170, REQUESTS = 200 };

struct record {
    int a, b, c;
    float d[5];
};

static const char *const names[] = {"contiguous", "chunked", "sparse", "scaled"};

static void write_arrays(void)
{
    weld_hid creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, 512);
    weld_hid file = H5Fcreate("a.h5", H5F_ACC_TRUNC, creation, H5P_DEFAULT);
    weld_hid space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL);
    g_autofree int *values = g_new(int, ROWS *COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i] = i;
    for (size_t kind = 0; kind < G_N_ELEMENTS(names); kind++) {
        weld_hid list = H5Pcreate(H5P_DATASET_CREATE);
        H5Pset_fill_value(list, H5T_NATIVE_INT, &(int){-5});
        if (kind > 0)
            cr_assert(H5Pset_chunk(list, 2, (hsize_t[]){32, 50}) >= 0 &&
                      (kind == 3 ? H5Pset_scaleoffset(list, H5Z_SO_INT, 0)
                                 : H5Pset_shuffle(list) | H5Pset_deflate(list, 1)) >= 0);
        weld_hid dataset =
            H5Dcreate2(file, names[kind], H5T_NATIVE_INT, space, H5P_DEFAULT, list, H5P_DEFAULT);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, 0}, NULL,
                            (hsize_t[]){kind == 2 ? 40 : ROWS, COLUMNS}, NULL);
        cr_assert(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values) >= 0);
    }
}

Test(library, random_hyperslabs_equal_plain_reads)
{
    write_arrays();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree struct weld_request *requests = g_new(struct weld_request, REQUESTS);
    for (int i = 0; i < REQUESTS; i++) {
        requests[i] = (struct weld_request){
            .dataset = names[i % 4], .rank = 2, .element = i % 7 ? WELD_INT32 : WELD_FLOAT64};
        for (int axis = 0, length = ROWS; axis < 2; axis++, length = COLUMNS) {
            requests[i].start[axis] = g_rand_int_range(random, 0, length);
            requests[i].count[axis] =
                g_rand_int_range(random, 1, length + 1 - (int)requests[i].start[axis]);
        }
    }
    struct weld_reader *reader;
    struct weld_read_report report;
    struct weld_error err;
    weld_hid file = H5Fopen("a.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    cr_assert(!weld_reader_open("a.h5", &reader, &err) &&
                  !weld_read(reader, requests, REQUESTS, 3, &report, &err),
              "%s", err.message);
    for (int i = 0; i < REQUESTS; i++) {
        const struct weld_request *request = &requests[i];
        hsize_t start[] = {request->start[0], request->start[1]},
                count[] = {request->count[0], request->count[1]};
        weld_hid dataset = H5Dopen2(file, request->dataset, H5P_DEFAULT);
        weld_hid space = H5Dget_space(dataset);
        weld_hid memory = H5Screate_simple(2, count, NULL);
        g_autofree void *plain = g_malloc(request->buffer_bytes);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
        cr_assert(H5Dread(dataset, i % 7 ? H5T_NATIVE_INT : H5T_NATIVE_DOUBLE, memory, space,
                          H5P_DEFAULT, plain) >= 0);
        cr_assert_arr_eq(request->buffer, plain, request->buffer_bytes, "request %d", i);
        cr_assert_eq(request->slow_because != NULL, i % 7 == 0 || i % 4 == 3, "request %d", i);
        free(request->buffer);
    }
    cr_expect_leq(report.chunks_decoded, 48, "each chunk is decoded once");
    weld_reader_close(reader);
}

Test(library, members_land_in_the_callers_layout)
{
    struct record rows[3] = {{1, 2, 3, {4}}, {5, 6, 7, {8}}, {9, 10, 11, {12, 0, 0, 0, 13}}};
    struct {
        float d[5];
        int untouched, b;
    } wanted[2] = {{.untouched = 99}};
    weld_hid file = H5Fcreate("a.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    weld_hid array = H5Tarray_create2(H5T_NATIVE_FLOAT, 1, (hsize_t[]){5});
    weld_hid type = H5Tcreate(H5T_COMPOUND, sizeof *rows);
    weld_hid space = H5Screate_simple(1, (hsize_t[]){3}, NULL);
    H5Tinsert(type, "b", offsetof(struct record, b), H5T_NATIVE_INT);
    H5Tinsert(type, "d", offsetof(struct record, d), array);
    hid_t dataset = H5Dcreate2(file, "t", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    cr_assert((H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) | H5Dclose(dataset) |
               H5Fclose(weld_hid_steal(&file))) >= 0);

    struct weld_field fields[] = {{"b", WELD_INT32, 24}, {"d", WELD_FLOAT32, 0}};
    struct weld_request request = {
        NULL, "t", 1, {1}, {2}, .fields = fields, 2, sizeof *wanted, wanted, sizeof wanted};
    struct weld_reader *reader;
    struct weld_error err;
    cr_assert(!weld_reader_open("a.h5", &reader, &err) &&
                  !weld_read(reader, &request, 1, 0, NULL, &err),
              "%s", err.message);
    cr_expect(wanted[0].b == 6 && wanted[0].d[0] == 8 && wanted[0].untouched == 99 &&
              wanted[1].b == 10 && wanted[1].d[4] == 13);
    request.buffer_bytes--;
    cr_expect_eq(weld_read(reader, &request, 1, 0, NULL, &err), WELD_USAGE);
    fields[0].name = "z";
    cr_expect_eq(weld_read(reader, &request, 1, 0, NULL, &err), WELD_FAILED);
    cr_expect_str_eq(err.message, "a.h5: t: it has no member z");
    weld_reader_close(reader);
}

Test(library, one_process_writes_several_files)
{
    struct weld_file *file;
    struct weld_error err;
    struct weld_block block = {"/g/d",       WELD_INT32,          1, .shape = {2}, .count = {2},
                               .ghost = {1}, .compress = "zstd:1"};
    cr_assert_eq(weld_open("a.h5", WELD_MODE_CREATE, 0, &file, &err), WELD_OK);
    cr_assert(!weld_put(file, &block, (int[]){0, 1, 2, 0}, &err) && !weld_commit(file, &err), "%s",
              err.message);
    cr_expect_not_null(strstr(weld_last_report(file), "bytes_written"));
    cr_assert(!weld_switch(file, "b.h5", WELD_MODE_REPLACE, &err) &&
              !weld_put(file, &block, (int[4]){0}, &err));
    weld_close(file);
    cr_expect_not(g_file_test("b.h5", G_FILE_TEST_EXISTS));
    cr_expect(weld_open("a.h5", WELD_MODE_CREATE, 0, &file, &err) == WELD_FAILED && !file);

    int back[2];
    struct weld_reader *reader;
    struct weld_request request = {.dataset = "g/d", .buffer = back, .buffer_bytes = sizeof back};
    cr_assert(!weld_reader_open("a.h5", &reader, &err) &&
                  !weld_read(reader, &request, 1, 0, NULL, &err),
              "%s", err.message);
    cr_expect(back[0] == 1 && back[1] == 2 && request.count[0] == 2);
    weld_reader_close(reader);
}
