/* Puts, driven by test_library.py: put_scenarios SCENARIO OUT SEED [DAEMON [KEY]].
 * Every rank prints how its last commit ended. */
#include <h5weld/mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DUMPS = 50, AXES = 3, MOST_PARTS = 4, GHOST_VALUE = -77 };

static const uint64_t shape[AXES] = {13, 40, 37};

struct run {
    struct weld_file *file;
    int rank, size;
    unsigned seed;
    struct weld_error err;
};

/* Element (z, y, x) of dump D is D * 1e6 + z * 1e4 + y * 100 + x. */
static void put(struct run *run, struct weld_block block, int dump)
{
    size_t cells = 1;
    for (int i = 0; i < AXES; i++)
        cells *= block.memory[i] = block.count[i] + 2 * block.ghost[i] + (run->seed >> i & 1);
    double *array = malloc((cells + 1) * sizeof *array);
    for (size_t at = 0; at < cells; at++) {
        uint64_t own[AXES] = {at / block.memory[2] / block.memory[1],
                              at / block.memory[2] % block.memory[1], at % block.memory[2]};
        array[at] = dump;
        for (int i = 0; i < AXES; i++)
            array[at] = own[i] - block.ghost[i] < block.count[i] && array[at] >= 0
                            ? 100 * array[at] + (double)(own[i] - block.ghost[i] + block.start[i])
                            : GHOST_VALUE;
    }
    weld_put(run->file, &block, array, &run->err);
    free(array);
}

static struct weld_block whole(const char *dataset)
{
    return (struct weld_block){dataset,
                               WELD_FLOAT64,
                               AXES,
                               {shape[0], shape[1], shape[2]},
                               .count = {shape[0], shape[1], shape[2]}};
}

/* All ranks draw the same cuts. Blocks go to random ranks; some are empty, and some reach into
 * their neighbours. */
static void put_random_blocks(struct run *run, struct weld_block block, int dump)
{
    uint64_t cuts[AXES][MOST_PARTS + 1] = {{0}};
    for (int i = 0; i < AXES; i++)
        for (int k = 1; k <= MOST_PARTS; k++) {
            uint64_t cut = cuts[i][k - 1] + rand_r(&run->seed) % (shape[i] * 2 / 3);
            cuts[i][k] = k == MOST_PARTS || cut > shape[i] ? shape[i] : cut;
        }
    for (int part = 0; part < MOST_PARTS * MOST_PARTS * MOST_PARTS; part++) {
        for (int i = 0, rest = part; i < AXES; i++, rest /= MOST_PARTS) {
            uint64_t end = cuts[i][rest % MOST_PARTS + 1];
            block.start[i] = cuts[i][rest % MOST_PARTS];
            block.count[i] = end - block.start[i] +
                             (!block.add && end < shape[i] && rand_r(&run->seed) % 9 == 0);
            block.ghost[i] = rand_r(&run->seed) % 3;
        }
        if (rand_r(&run->seed) % run->size == run->rank)
            put(run, block, dump);
    }
}

static int random_dumps(struct run *run)
{
    struct weld_block stepped = whole("/fields/steps"), latest = whole("latest"),
                      total = whole("/total");
    stepped.new_step = total.add = true;
    stepped.compress = "gzip:1";
    memcpy(latest.chunks, (uint64_t[]){3, 4, 5}, sizeof shape);
    int status = WELD_OK;
    for (int dump = 0; dump < DUMPS && status == WELD_OK; dump++) {
        put_random_blocks(run, stepped, dump);
        put_random_blocks(run, dump % 2 ? latest : total, dump);
        weld_set_attribute(run->file, "/fields/steps", "last", WELD_INT32, &dump, 1, &run->err);
        status = weld_commit(run->file, &run->err);
    }
    return status;
}

/* One good dump, and then one in which the last rank goes wrong. */
static int faulty_dump(struct run *run, const char *fault)
{
    struct weld_block block = whole("/d");
    block.new_step = true;
    put_random_blocks(run, block, 0);
    if (weld_commit(run->file, &run->err) != WELD_OK)
        return WELD_FAILED;
    bool guilty = run->rank == run->size - 1;
    if (strcmp(fault, "gap") == 0)
        block.count[1] = 7;
    put_random_blocks(run, whole("/other"), 1);
    if (run->rank == 0)
        put(run, block, 1);
    block.shape[2] += strcmp(fault, "shape") == 0;
    block.start[2] += strcmp(fault, "outside") == 0;
    block.element = strcmp(fault, "type") == 0 ? WELD_INT64 : block.element;
    if (guilty && strcmp(fault, "death") == 0)
        raise(SIGKILL);
    if (guilty && strcmp(fault, "desertion") == 0)
        return WELD_OK;
    if (guilty)
        put(run, block, strcmp(fault, "disagreement") == 0 ? 2 : 1);
    return weld_commit(run->file, &run->err);
}

int main(int argc, char **argv)
{
    struct run run = {.seed = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0, .size = 1};
    MPI_Comm ranks = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    int status = argc > 4 ? weld_open_daemon(argv[4], argc > 5 ? argv[5] : NULL, argv[2],
                                             WELD_MODE_CREATE, 0, &run.file, &run.err)
                          : weld_open_mpi(MPI_COMM_WORLD, argv[2], WELD_MODE_CREATE,
                                          run.seed % 2 ? 20000 : 0, &run.file, &ranks, &run.err);
    if (ranks != MPI_COMM_NULL) {
        MPI_Comm_rank(ranks, &run.rank);
        MPI_Comm_size(ranks, &run.size);
        MPI_Comm_free(&ranks);
    }
    if (run.file)
        status = strcmp(argv[1], "random") == 0 ? random_dumps(&run) : faulty_dump(&run, argv[1]);
    if (run.file || status != WELD_OK)
        dprintf(STDOUT_FILENO, "%s\n", status == WELD_OK ? "ok" : run.err.message);
    weld_close(run.file);
    return MPI_Finalize();
}
