#include "tests/support/scratch.h"
#include "proto/base/hdf5.h"
#include <criterion/criterion.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static char *folder;

void scratch_enter(void)
{
    folder = g_dir_make_tmp("h5weld-test-XXXXXX", NULL);
    cr_assert(folder && chdir(folder) == 0);
    weld_hdf5_start();
}

static int remove_entry(const char *path, [[maybe_unused]] const struct stat *about,
                        [[maybe_unused]] int kind, [[maybe_unused]] struct FTW *place)
{
    return remove(path);
}

void scratch_leave(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(folder);
}
