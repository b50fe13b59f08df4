/* Reads with libh5weld or with plain HDF5, and prints a checksum and the seconds taken, opening
 * included.
 *
 *     read_pieces loop|batch|packed FILE CELLS     5,000 random items of the workload `cells`
 *     read_pieces plain|members FILE ROWS          members b and d of the middle half of /table
 */
#include <h5weld/h5weld.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ITEMS = 5000, REQUESTS = 2 * ITEMS, PATH_BYTES = 48, ITEM_BYTES = 600 * 16 };

struct wanted {
    int32_t b;
    float d[5];
};

static const struct weld_field fields[] = {{"b", WELD_INT32, offsetof(struct wanted, b)},
                                           {"d", WELD_FLOAT32, offsetof(struct wanted, d)}};
static struct weld_request requests[REQUESTS];
static char paths[REQUESTS][PATH_BYTES], buffers[REQUESTS][ITEM_BYTES];

static size_t list_items(int cells, bool packed)
{
    unsigned seed = 1;
    for (int i = 0, cell = 0; i < REQUESTS; i++) {
        const char *name = i % 2 ? "structure" : "points";
        cell = i % 2 ? cell : rand_r(&seed) % cells;
        snprintf(paths[i], PATH_BYTES, "/%02x/cell%07d%s%s", cell % 256, cell, packed ? "" : "/",
                 packed ? "" : name);
        requests[i] = (struct weld_request){packed ? paths[i] : NULL, packed ? name : paths[i],
                                            .element = i % 2 ? WELD_INT32 : WELD_FLOAT32,
                                            .buffer = memset(buffers[i], 1, ITEM_BYTES),
                                            .buffer_bytes = ITEM_BYTES};
    }
    return REQUESTS;
}

static size_t list_rows(uint64_t rows)
{
    size_t bytes = rows / 2 * sizeof(struct wanted);
    requests[0] = (struct weld_request){NULL,
                                        "table",
                                        1,
                                        {rows / 4},
                                        {rows / 2},
                                        .fields = fields,
                                        2,
                                        sizeof(struct wanted),
                                        memset(malloc(bytes), 1, bytes),
                                        bytes};
    return 1;
}

static bool read_plainly(const char *path, size_t count)
{
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT),
          record = H5Tcreate(H5T_COMPOUND, sizeof(struct wanted));
    H5Tinsert(record, "b", fields[0].offset, H5T_NATIVE_INT32);
    H5Tinsert(record, "d", fields[1].offset, H5Tarray_create2(H5T_NATIVE_FLOAT, 1, (hsize_t[]){5}));
    bool ok = true;
    for (struct weld_request *request = requests; ok && request < requests + count; request++) {
        hid_t dataset = H5Dopen2(file, request->dataset, H5P_DEFAULT),
              space = H5Dget_space(dataset);
        if (request->fields) {
            hsize_t start = request->start[0], rows = request->count[0];
            H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &rows, NULL);
            ok = H5Dread(dataset, record, H5Screate_simple(1, &rows, NULL), space, H5P_DEFAULT,
                         request->buffer) >= 0;
        } else {
            ok = H5Dread(dataset,
                         request->element == WELD_INT32 ? H5T_NATIVE_INT32 : H5T_NATIVE_FLOAT,
                         H5S_ALL, H5S_ALL, H5P_DEFAULT, request->buffer) >= 0;
        }
        H5Sclose(space);
        H5Dclose(dataset);
    }
    return ok;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    bool plain = strcmp(argv[1], "loop") == 0 || strcmp(argv[1], "plain") == 0,
         rows = strcmp(argv[1], "plain") == 0 || strcmp(argv[1], "members") == 0;
    long size = strtol(argv[3], NULL, 10);
    size_t count = rows ? list_rows(size) : list_items((int)size, strcmp(argv[1], "packed") == 0);
    struct weld_reader *reader;
    struct weld_error err = {.message = "H5Dread failed"};
    H5open();
    double started = now();
    if (plain ? !read_plainly(argv[2], count)
              : weld_reader_open(argv[2], &reader, &err) ||
                    weld_read(reader, requests, count, 0, NULL, &err))
        return fprintf(stderr, "%s\n", err.message), 1;
    double seconds = now() - started;
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < requests[i].buffer_bytes; k++)
            checksum = checksum * 31 + ((unsigned char *)requests[i].buffer)[k];
    printf("%llx %f\n", (unsigned long long)checksum, seconds);
    return 0;
}
