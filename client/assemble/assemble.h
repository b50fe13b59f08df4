/* Turns an output's pieces into messages: stored chunks are copied where they line up, and decoded,
 * combined and encoded where they do not. Errors name the input and the object. */
#ifndef WELD_ASSEMBLE_H
#define WELD_ASSEMBLE_H

#include "client/assemble/sources.h"

struct weld_assembler {
    struct weld_team *team;
    double tolerance;
    struct weld_sources sources;
    const struct weld_output *current; /* whose sources are open */
    struct weld_total total;
    GString *cell, *raw, *converted, *term, *mask, *term_mask, *weights;
};

/* Stays within team->buffer_bytes, counts in team->counters and ticks the team. FILES may be NULL
 * if all pieces are in memory. */
struct weld_assembler *weld_assembler_open(struct weld_team *team, struct weld_files *files,
                                           double tolerance);
void weld_assembler_close(struct weld_assembler *assembler);

/* Spares opening again a dataset that the caller has open. Call it with NULL before that, the
 * origin or the output goes away. */
void weld_assembler_lend(struct weld_assembler *assembler, const struct weld_origin *origin,
                         hid_t dataset);

/* Into how many parts, at most MOST, the output is worth cutting. More than one only if all of it
 * travels as WELD_CHUNK, or as WELD_BLOCK of a contiguous dataset. The same on every reader. */
size_t weld_assemble_parts(const struct weld_output *output, size_t most);

/* Sends part PART of PARTS of the data to SINK. Each message has the id and flags of TARGET. */
bool weld_assemble(struct weld_assembler *assembler, const struct weld_output *output, size_t part,
                   size_t parts, struct weld_sink *sink, struct weld_message target,
                   struct weld_error *err);

/* All of origin->dataset, as live values. */
bool weld_assembler_read(struct weld_assembler *assembler, const struct weld_origin *origin,
                         void *live, struct weld_arena *arena, struct weld_error *err);

/* Compares two pieces where they meet. Sets *DIFFERENCE, for the caller to free, to the place and
 * the values if they differ. With FILL_AGREES, A agrees with anything where it holds the fill
 * value. */
bool weld_assembler_compare(struct weld_assembler *assembler, const struct weld_output *output,
                            const struct weld_piece *a, const struct weld_piece *b,
                            bool fill_agrees, char **difference, struct weld_error *err);

/* The cells in which OUTPUT is sent. */
void weld_output_grid(const struct weld_output *output, uint64_t buffer_bytes,
                      struct weld_grid *grid);

#endif
