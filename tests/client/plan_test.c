/* The geometry and calendars that planning rests on. */
#include "client/input/names.h"
#include "client/plan/overlaps.h"
#include "client/values/units.h"
#include "tests/support/scratch.h"
#include <criterion/criterion.h>

TestSuite(plan, .init = scratch_enter, .fini = scratch_leave);

enum { SIDE = 12, PIECES = 25 };

Test(plan, overlaps_and_holes_are_those_that_painting_finds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 300; trial++) {
        g_auto(weld_arena) arena = {0};
        struct weld_dataset layout;
        struct weld_output output;
        uint32_t painted[SIDE][SIDE] = {0}, meets[PIECES] = {0};
        weld_dataset_init(&layout, weld_type_known(H5T_STD_U8LE), 2, (hsize_t[]){SIDE, SIDE});
        weld_output_init(&output, "/d", &layout);
        for (int i = 0; i < PIECES; i++) {
            hsize_t to[2];
            for (int axis = 0; axis < 2; axis++) {
                layout.dims[axis] = g_rand_int_range(random, 1, 2 + trial % SIDE);
                to[axis] = g_rand_int_range(random, 0, SIDE + 1 - (int)layout.dims[axis]);
            }
            weld_output_add_memory(&arena, &output, &layout, NULL, to);
            for (hsize_t cell = 0; cell < layout.dims[0] * layout.dims[1]; cell++) {
                uint32_t *paint =
                    &painted[to[0] + cell / layout.dims[1]][to[1] + cell % layout.dims[1]];
                meets[i] |= *paint;
                *paint |= 1U << i;
            }
        }
        g_autoptr(GArray) pairs = weld_output_overlaps(&output);
        uint32_t found[PIECES] = {0}, repeats = 0;
        for (guint i = 0; i < pairs->len; i++) {
            struct weld_overlap_pair pair = g_array_index(pairs, struct weld_overlap_pair, i);
            found[pair.later] ^= 1U << pair.earlier;
            repeats |= (uint32_t)pair.same_box << pair.later;
        }
        for (int i = 0; i < PIECES; i++)
            cr_assert(repeats >> i & 1 || found[i] == (meets[i] & ~repeats), "trial %d", trial);
        hsize_t hole[2];
        bool bare = false;
        for (int cell = 0; cell < SIDE * SIDE; cell++)
            bare |= painted[cell / SIDE][cell % SIDE] == 0;
        cr_assert(weld_output_find_hole(&output, hole) ? painted[hole[0]][hole[1]] == 0 : !bare,
                  "trial %d", trial);
        weld_output_fini(&output);
    }
}

Test(plan, epochs_follow_their_calendar)
{
    const struct {
        const char *from, *to, *calendar;
        long double shift;
    } rows[] = {
        {"days since 2001-01-01", "days since 2000-01-01", NULL, 366},
        {"days since 1901-01-01", "days since 1900-01-01", "julian", 366},
        {"days since 1901-01-01", "days since 1900-01-01", "gregorian", 365},
        {"days since 1582-10-15", "days since 1582-10-04", "standard", 1},
        {"days since 2001-03-01", "days since 2001-02-01", "all_leap", 29},
        {"d since 2001-03-01", "days since 2000-01-01", "360_day", 420},
        {"hours since 2000-01-01T06:30:00Z", "hours since 2000-1-1 0:0:0 +02:00", NULL, 8.5}};
    long double shift;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        cr_expect(weld_units_shift(rows[i].from, rows[i].to, rows[i].calendar, &shift) &&
                      shift == rows[i].shift,
                  "row %zu", i);
    cr_expect_not(
        weld_units_shift("hours since 2000-01-01", "days since 2000-01-01", NULL, &shift));
    cr_expect_not(
        weld_units_shift("months since 2000-02-01", "months since 2000-01-01", NULL, &shift));
}

Test(plan, names_sort_by_their_numbers)
{
    const char *const names[] = {
        "f", "f01", "f1", "f2", "f2.9", "f2.10", "f10", "f99999999999999999999999", "g0"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        for (size_t k = 0; k < i; k++)
            cr_expect(weld_natural_compare(names[k], names[i]) < 0 &&
                          weld_natural_compare(names[i], names[k]) > 0,
                      "%s, %s", names[k], names[i]);
}
