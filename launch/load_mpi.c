/* Loads the MPI module, which lies in a fixed place relative to the program or the library. */
#include "launch/mpi/module.h"
#include "proto/base/error.h"
#include <dlfcn.h>

const struct weld_mpi *weld_mpi_load(struct weld_error *err)
{
    void *module = dlopen("libh5weld_mpi.so", RTLD_NOW | RTLD_GLOBAL);
    const struct weld_mpi *mpi = module ? dlsym(module, "weld_mpi_module") : NULL;
    if (!mpi)
        weld_error_set(err, WELD_CAUSE_GIVEN,
                       "this h5weld was built without MPI, or cannot load it: %s", dlerror());
    return mpi;
}
