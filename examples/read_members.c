/* Each rank reads members b and d of its share of a table of {int a, b, c; float d[5]}.
 *
 *     mpiexec -n 3 read_members FILE DATASET ROWS
 */
#include <h5weld/h5weld.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

struct wanted {
    int32_t b;
    float d[5];
};

int main(int argc, char **argv)
{
    int rank, size;
    if (argc != 4)
        return fputs("usage: read_members FILE DATASET ROWS\n", stderr), 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    uint64_t rows = strtoull(argv[3], NULL, 10), first = rows * rank / size;
    const struct weld_field fields[] = {{"b", WELD_INT32, offsetof(struct wanted, b)},
                                        {"d", WELD_FLOAT32, offsetof(struct wanted, d)}};
    struct weld_request request = {.dataset = argv[2],
                                   .rank = 1,
                                   .start = {first},
                                   .count = {rows * (rank + 1) / size - first},
                                   .fields = fields,
                                   .field_count = 2,
                                   .record_bytes = sizeof(struct wanted)};
    struct weld_reader *reader;
    struct weld_error err;
    if (weld_reader_open(argv[1], &reader, &err) || weld_read(reader, &request, 1, 1, NULL, &err)) {
        fprintf(stderr, "%s\n", err.message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    const struct wanted *records = request.buffer;
    double sum = 0;
    for (uint64_t i = 0; i < request.elements; i++)
        sum += records[i].b + (double)records[i].d[4];
    printf("rank %d: %s, sum %.0f\n", rank, request.slow_because ? request.slow_because : "fast",
           sum);
    free(request.buffer);
    weld_reader_close(reader);
    return MPI_Finalize();
}
