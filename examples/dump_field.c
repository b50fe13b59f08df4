/* A simulation dumps three steps of a field that is split among ranks, each with ghost cells.
 *
 *     mpiexec -n 4 dump_field OUT
 */
#include <h5weld/mpi.h>
#include <stdio.h>

enum { NZ = 4, NY = 6, NX = 8, GHOST = 1 };

static double field[NZ + 2 * GHOST][NY + 2 * GHOST][NX + 2 * GHOST];

static void compute(int step, int first_z)
{
    for (int z = 0; z < NZ; z++)
        for (int y = 0; y < NY; y++)
            for (int x = 0; x < NX; x++)
                field[GHOST + z][GHOST + y][GHOST + x] =
                    1e6 * step + 1e4 * (first_z + z) + 100 * y + x;
}

static int simulate(struct weld_file *file, MPI_Comm ranks, struct weld_error *err)
{
    int rank, size, status = WELD_OK;
    MPI_Comm_rank(ranks, &rank);
    MPI_Comm_size(ranks, &size);
    struct weld_block block = {.dataset = "/fields/rho",
                               .element = WELD_FLOAT64,
                               .rank = 3,
                               .shape = {NZ * size, NY, NX},
                               .start = {NZ * rank, 0, 0},
                               .count = {NZ, NY, NX},
                               .ghost = {GHOST, GHOST, GHOST},
                               .compress = "gzip:4",
                               .new_step = true};
    for (int step = 0; step < 3 && status == WELD_OK; step++) {
        compute(step, NZ * rank);
        /* If a put fails anywhere, the commit says so on every rank. */
        weld_put(file, &block, field, err);
        weld_set_text(file, "/fields/rho", "units", "kg m-3", err);
        status = weld_commit(file, err);
    }
    weld_close(file);
    MPI_Comm_free(&ranks);
    return status;
}

int main(int argc, char **argv)
{
    struct weld_file *file;
    struct weld_error err;
    MPI_Comm ranks;
    MPI_Init(&argc, &argv);
    int status = weld_open_mpi(MPI_COMM_WORLD, argc > 1 ? argv[1] : "field.h5", WELD_MODE_REPLACE,
                               0, &file, &ranks, &err);
    if (status != WELD_OK || (file && (status = simulate(file, ranks, &err)) != WELD_OK))
        fprintf(stderr, "%s\n", err.message);
    MPI_Finalize();
    return status;
}
