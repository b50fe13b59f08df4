/* What crosses a wire comes out the same, and nonsense comes out as an error. */
#include "proto/data/values.h"
#include "proto/wire/message.h"
#include "tests/support/scratch.h"
#include <criterion/criterion.h>

TestSuite(wire, .init = scratch_enter, .fini = scratch_leave);

struct row {
    int id;
    char *name;
    hvl_t samples;
};

static const struct weld_type *row_type(void)
{
    weld_hid text = H5Tcopy(H5T_C_S1);
    weld_hid samples = H5Tvlen_create(H5T_NATIVE_SHORT);
    weld_hid row = H5Tcreate(H5T_COMPOUND, sizeof(struct row));
    H5Tset_size(text, H5T_VARIABLE);
    H5Tinsert(row, "id", offsetof(struct row, id), H5T_NATIVE_INT);
    H5Tinsert(row, "name", offsetof(struct row, name), text);
    H5Tinsert(row, "samples", offsetof(struct row, samples), samples);
    return weld_type_known(row);
}

Test(wire, unusual_numbers_are_rebuilt_exactly)
{
    weld_hid narrow = H5Tcopy(H5T_IEEE_F32BE);
    H5Tset_fields(narrow, 26, 20, 6, 7, 13);
    H5Tset_offset(narrow, 7);
    H5Tset_precision(narrow, 20);
    H5Tset_size(narrow, 4);
    hid_t types[] = {narrow, H5T_NATIVE_LDOUBLE, H5T_STD_B16BE, H5T_UNIX_D64BE,
                     H5T_STD_REF_DSETREG};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        cr_expect_gt(H5Tequal(weld_type_known(types[i])->id, types[i]), 0, "type %zu", i);
}

Test(wire, values_of_variable_length_hold_no_pointers)
{
    g_auto(weld_arena) arena = {0};
    struct weld_error err;
    struct row rows[2] = {{1, "one", {2, (short[]){5, 6}}}, {2, NULL, {0, NULL}}};
    struct weld_bytes encoded = weld_values_kept(&arena, row_type(), rows, 2);
    const struct row *back = weld_values_decode(row_type(), encoded, 2, &arena, &err);
    cr_assert_not_null(back);
    cr_expect(g_str_equal(back[0].name, "one") && ((short *)back[0].samples.p)[1] == 6 &&
              back[1].id == 2 && !back[1].name);
    while (encoded.size-- > 0)
        cr_assert_null(weld_values_decode(row_type(), encoded, 2, &arena, &err));
}

Test(wire, a_message_that_is_cut_short_is_refused)
{
    struct weld_dataset dataset;
    weld_dataset_init(&dataset, row_type(), 2, (hsize_t[]){3, 1ULL << 40});
    g_autoptr(GString) bytes = g_string_new(NULL);
    weld_put_message(bytes, &(struct weld_message){WELD_DATASET, .id = 7, .parent = 1, .name = "d",
                                                   .dataset = &dataset});
    struct weld_message message;
    struct weld_message_room room;
    struct weld_error err;
    for (size_t size = 0; size <= bytes->len; size++) {
        struct weld_cursor in = weld_cursor_on((struct weld_bytes){bytes->str, size});
        cr_assert_eq(weld_get_message(&in, &message, &room, &err), size == bytes->len);
    }
    cr_expect(message.id == 7 && message.dataset->type == dataset.type &&
              message.dataset->dims[1] == 1ULL << 40);
}

Test(wire, a_declared_count_allocates_nothing)
{
    struct weld_cursor in = weld_cursor_on((struct weld_bytes){"\xdd\xff\xff\xff\xff", 5});
    cr_expect(weld_get_uint(&in) == 0 && in.bad);
}
