/* Dumps a float64 cube from the compute ranks, and prints the seconds taken, sync included:
 * through libh5weld, or with collective H5Dwrite if PARALLEL_HDF5 is defined.
 *
 *     dump OUT SIDE none|gzip:4
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef PARALLEL_HDF5
#include <hdf5.h>
#else
#include <h5weld/mpi.h>
#endif

struct slab {
    uint64_t side, first, planes;
    double *cells; /* with one ghost cell on each side */
};

/* A smooth signal with a few noisy bits, as in workloads.py. */
static struct slab compute(MPI_Comm ranks, uint64_t side)
{
    int rank, size;
    MPI_Comm_rank(ranks, &rank);
    MPI_Comm_size(ranks, &size);
    struct slab slab = {side, side / size * rank, side / size, NULL};
    uint64_t count = (slab.planes + 2) * (side + 2) * (side + 2), state = rank + 1;
    slab.cells = malloc(count * sizeof(double));
    double walk = 0;
    for (uint64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        walk += (double)(state >> 40) * 0x1p-22 - 2;
        slab.cells[i] = (double)(int64_t)(walk * 64) / 64;
    }
    MPI_Barrier(ranks);
    return slab;
}

#ifdef PARALLEL_HDF5

static int dump(char **argv, double *seconds)
{
    struct slab slab = compute(MPI_COMM_WORLD, strtoull(argv[2], NULL, 10));
    hsize_t side = slab.side, count[] = {slab.planes, side, side};
    double started = MPI_Wtime();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE),
          transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    if (strcmp(argv[3], "none") != 0) {
        H5Pset_chunk(creation, 3, (hsize_t[]){1, side, side});
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 4);
    }
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access),
          space = H5Screate_simple(3, (hsize_t[]){side, side, side}, NULL);
    hid_t memory = H5Screate_simple(3, (hsize_t[]){slab.planes + 2, side + 2, side + 2}, NULL);
    hid_t dataset =
        H5Dcreate2(file, "field", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){slab.first, 0, 0}, NULL, count, NULL);
    H5Sselect_hyperslab(memory, H5S_SELECT_SET, (hsize_t[]){1, 1, 1}, NULL, count, NULL);
    int failed = H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, transfer, slab.cells) < 0 ||
                 H5Dclose(dataset) < 0 || H5Fclose(file) < 0 || fsync(open(argv[1], O_RDONLY)) != 0;
    MPI_Barrier(MPI_COMM_WORLD);
    *seconds = slab.first == 0 ? MPI_Wtime() - started : 0;
    free(slab.cells);
    return failed;
}

#else

static int dump(char **argv, double *seconds)
{
    struct weld_file *file;
    struct weld_error err;
    MPI_Comm ranks;
    int failed = weld_open_mpi(MPI_COMM_WORLD, argv[1], WELD_MODE_REPLACE, 0, &file, &ranks, &err);
    if (!file)
        return failed;
    struct slab slab = compute(ranks, strtoull(argv[2], NULL, 10));
    uint64_t side = slab.side;
    double started = MPI_Wtime();
    weld_put(file,
             &(struct weld_block){"field",
                                  WELD_FLOAT64,
                                  3,
                                  {side, side, side},
                                  {slab.first},
                                  {slab.planes, side, side},
                                  {1, 1, 1},
                                  .compress = argv[3]},
             slab.cells, &err);
    failed = weld_commit(file, &err);
    *seconds = slab.first == 0 ? MPI_Wtime() - started : 0;
    weld_close(file);
    free(slab.cells);
    return failed;
}

#endif

int main(int argc, char **argv)
{
    double seconds = 0;
    MPI_Init(&argc, &argv);
    int failed = argc != 4 || dump(argv, &seconds);
    if (seconds > 0)
        printf("%f\n", seconds);
    MPI_Finalize();
    return failed;
}
