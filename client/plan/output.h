/* An output dataset: a description, a list of pieces, and what to do where pieces meet. */
#ifndef WELD_OUTPUT_H
#define WELD_OUTPUT_H

#include "client/plan/tree.h"
#include "client/values/total.h"
#include "proto/data/grid.h"

struct weld_conversion; /* client/values/convert.h */

/* A box of a source, and its place. Output element to + I is source element from + I * step, for I
 * below count. The arrays run over the output's axes; the source lacks the first `new_axes` of
 * them, where count is 1. */
struct weld_piece {
    const struct weld_origin *origin;  /* the source is origin->stored; or NULL, and ... */
    const struct weld_dataset *layout; /* ... it is this type and shape, row-major ... */
    const void *memory;                /* ... at this address, as live values */
    int new_axes;
    hsize_t *from, *count, *to;
    int64_t *step;                            /* NULL: 1 on every axis */
    const struct weld_conversion *conversion; /* NULL: at most the type differs, without loss */
    double weight;                            /* in a mean, ... */
    const struct weld_piece *weights; /* ... times the values of this piece, in the same place */
};

struct weld_output {
    const char *path;
    struct weld_dataset dataset;
    GArray *pieces; /* of struct weld_piece, in input order */
    enum weld_combine combine;
    bool disjoint;  /* no pieces meet */
    bool has_holes; /* its planner knows that pieces leave gaps */
    /* The first piece is the old output, left where it is: write only what the others touch. */
    bool extends;
    /* Ends the message when pieces disagree, such as "choose one with --overlap first or last". */
    const char *remedy;
    /* One value of the output's type that marks a missing one, if there is such. */
    struct weld_bytes missing;
    const char *recode_reason; /* set with the layout; NULL if every chunk is copied */
    GString *mappings;         /* of a virtual output */
};

#define WELD_EACH_PIECE(piece, output)                                                             \
    for (struct weld_piece * (piece) = (struct weld_piece *)(output)->pieces->data;                \
         (output)->pieces->len &&                                                                  \
         (piece) != (struct weld_piece *)(output)->pieces->data + (output)->pieces->len;           \
         (piece)++)

/* With no pieces yet, starting from the description LIKE. PATH is borrowed. */
void weld_output_init(struct weld_output *output, const char *path,
                      const struct weld_dataset *like);
void weld_output_fini(struct weld_output *output);
/* The same, as node->output. */
struct weld_output *weld_output_start(struct weld_job *job, struct weld_node *node,
                                      const struct weld_dataset *like);
/* Gives an axis a length, and no room to grow unless it is unlimited. */
void weld_output_set_length(struct weld_output *output, int axis, hsize_t length, bool unlimited);

/* Adds the box (FROM, COUNT) of origin->dataset, at TO; the origin's cut is folded in. FROM and
 * COUNT run over the source's axes, and NULL means all of it. TO runs over the output's, whose rank
 * must be set; NULL is its corner. The result is valid until the next piece is added. */
struct weld_piece *weld_output_add(struct weld_arena *arena, struct weld_output *output,
                                   const struct weld_origin *origin, const hsize_t *from,
                                   const hsize_t *count, const hsize_t *to);
/* The same for all of an array in memory. */
struct weld_piece *weld_output_add_memory(struct weld_arena *arena, struct weld_output *output,
                                          const struct weld_dataset *layout, const void *live,
                                          const hsize_t *to);
/* Makes NODE a new dataset of these values, which are borrowed for the job. */
struct weld_output *weld_output_from_memory(struct weld_job *job, struct weld_node *node,
                                            const struct weld_type *type, int rank,
                                            const hsize_t *dims, const void *live);

static inline struct weld_piece *weld_output_piece(const struct weld_output *output, size_t index)
{
    return &g_array_index(output->pieces, struct weld_piece, index);
}

static inline const struct weld_dataset *weld_piece_source(const struct weld_piece *piece)
{
    return piece->origin ? piece->origin->stored : piece->layout;
}

static inline int64_t weld_piece_step(const struct weld_piece *piece, int axis)
{
    return piece->step ? piece->step[axis] : 1;
}

/* Whether it takes all of its source, in order. */
bool weld_piece_is_whole(const struct weld_piece *piece, int rank);
/* Whether its values reach the output as they are. */
bool weld_piece_is_unchanged(const struct weld_output *output, const struct weld_piece *piece);
/* Why its stored chunks are not chunks of the output too; NULL if they are. */
const char *weld_piece_recode_reason(const struct weld_output *output,
                                     const struct weld_piece *piece);
/* Whether the output's cell CELL is exactly one chunk of such a piece, which begins at START. */
bool weld_piece_chunk_for(const struct weld_output *output, const struct weld_piece *piece,
                          const struct weld_box *cell, hsize_t *start);
/* The part of the source under BOX, on the source's axes: its lowest corner, and steps that are
 * positive. */
void weld_piece_source_box(const struct weld_piece *piece, const struct weld_box *box,
                           struct weld_box *source, hsize_t *step);
/* Cuts BOX, which lies in the piece, down to what comes from SOURCE; false if that is nothing. */
bool weld_piece_clip_to_source(const struct weld_piece *piece, struct weld_box *box,
                               const hsize_t *source_start, const hsize_t *source_count);
/* "file: path", for the caller to free. */
char *weld_piece_name(const struct weld_output *output, const struct weld_piece *piece);

/* About how many stored bytes the piece, or all pieces, hold. */
uint64_t weld_piece_stored_bytes(const struct weld_piece *piece, int rank);
uint64_t weld_output_stored_bytes(const struct weld_output *output);

#endif
