/* One dump, as the gatherer builds it. */
#ifndef WELD_DUMP_H
#define WELD_DUMP_H

#include "client/assemble/assemble.h"

/* Part of a chunk, in memory or, beyond the buffer, in the spill file. */
struct weld_fragment {
    struct weld_box box;
    int rank; /* that put it */
    size_t size;
    void *bytes;
    uint64_t spilled_at;
};

struct weld_target {
    uint64_t id, flags;
    struct weld_dataset proposal; /* as it was first put */
    int proposer;
    hsize_t step;
    struct weld_output blocks; /* the layout that holds, with a piece for each block */
    struct weld_grid grid;
    const struct weld_origin *old; /* NULL if it is new */
    GHashTable *open_cells;        /* number -> GPtrArray of fragments */
    GHashTable *sent_cells;
    GPtrArray *repeats; /* fragments that overlap others, to be compared with the result */
};

struct weld_dump {
    const char *name;
    struct weld_team team;
    struct weld_sink *sink;
    struct weld_files *files;
    struct weld_assembler *assembler;
    struct weld_input *old_output; /* or NULL */
    struct weld_arena arena;
    GHashTable *ids;    /* of objects, by path */
    GPtrArray *targets; /* by id; NULL for groups */
    uint64_t last_id, held_bytes, spilled_bytes;
    int spill_fd;
};

void weld_dump_init(struct weld_dump *dump, const char *name, uint64_t buffer_bytes);
/* Once `sink` is set: claims the output, and starts writing. */
bool weld_dump_start(struct weld_dump *dump, uint64_t flags, struct weld_error *err);
void weld_dump_fini(struct weld_dump *dump);

/* Finds the object at PATH, or makes it a group. */
bool weld_dump_object(struct weld_dump *dump, const char *path, uint64_t *id,
                      struct weld_error *err);
/* For a WELD_DATASET from RANK. NULL on failure. */
struct weld_target *weld_dump_declare(struct weld_dump *dump, const struct weld_message *message,
                                      int rank, struct weld_error *err);
/* Sets *OUTPUT_BYTES, and adds the writer's figures to the team's. */
bool weld_dump_commit(struct weld_dump *dump, uint64_t *output_bytes, struct weld_error *err);

/* For a WELD_CHUNK or WELD_VALUES from RANK. */
bool weld_cells_take(struct weld_dump *dump, struct weld_target *target,
                     const struct weld_message *message, int rank, struct weld_error *err);
/* Sends the cells that are still open. */
bool weld_cells_finish(struct weld_dump *dump, struct weld_target *target, struct weld_error *err);
/* Compares the repeats with the dataset ACTUAL of the sealed result. */
bool weld_cells_check(struct weld_dump *dump, struct weld_target *target,
                      const struct weld_origin *actual, struct weld_error *err);
void weld_fragment_free(void *fragment);

#endif
