/* Each rank reads its own items out of a packed file, in one call.
 *
 *     mpiexec -n 3 read_items PACKED DATASET ITEM...
 */
#include <h5weld/h5weld.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    struct weld_request *requests = calloc(argc, sizeof *requests);
    size_t count = 0;
    for (int i = 3 + rank; i < argc; i += size)
        requests[count++] =
            (struct weld_request){.item = argv[i], .dataset = argv[2], .element = WELD_FLOAT32};

    struct weld_reader *reader;
    struct weld_read_report report = {0};
    struct weld_error err;
    if (weld_reader_open(argc > 1 ? argv[1] : "", &reader, &err) ||
        weld_read(reader, requests, count, 1, &report, &err)) {
        fprintf(stderr, "%s\n", err.message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t k = 0; k < requests[i].elements; k++)
            sum += ((float *)requests[i].buffer)[k];
        free(requests[i].buffer);
    }
    printf("rank %d: %zu items in %d reads, sum %.0f\n", rank, count, (int)report.reads, sum);
    weld_reader_close(reader);
    free(requests);
    return MPI_Finalize();
}
