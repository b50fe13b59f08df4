/* Opening an output from an MPI program. */
#ifndef H5WELD_MPI_H
#define H5WELD_MPI_H

#include <h5weld/h5weld.h>
#include <mpi.h>

/* All ranks of COMMUNICATOR call it. The last one is set aside to write: there the call returns
 * only once the others have closed the file, with *FILE NULL and *REST MPI_COMM_NULL. The others
 * get *REST, a communicator of their own, to compute with and to free. A single rank does both. */
static inline int weld_open_mpi(MPI_Comm communicator, const char *path, enum weld_mode mode,
                                size_t buffer_bytes, struct weld_file **file, MPI_Comm *rest,
                                struct weld_error *err)
{
    int handle = (int)MPI_Comm_c2f(MPI_COMM_NULL);
    int status = weld_open_handle((int)MPI_Comm_c2f(communicator), path, mode, buffer_bytes, file,
                                  &handle, err);
    *rest = MPI_Comm_f2c(handle);
    return status;
}

#endif
