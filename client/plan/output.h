/* An output dataset: a description, a list of pieces, and what to do where pieces meet. */
#ifndef WELD_OUTPUT_H
#define WELD_OUTPUT_H

#include "client/plan/tree.h"

enum weld_combine {
    WELD_COMBINE_AGREE, /* equal within --tolerance; the first is stored */
    WELD_COMBINE_FIRST,
    WELD_COMBINE_LAST,
    WELD_COMBINE_ADD, /* these four leave out missing values, and go in the pieces' order */
    WELD_COMBINE_MEAN,
    WELD_COMBINE_MIN,
    WELD_COMBINE_MAX
};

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
    const struct weld_origin *weights;        /* ... times this dataset of the source's shape */
};

struct weld_output {
    const char *path;
    struct weld_dataset dataset;
    GArray *pieces; /* of struct weld_piece, in input order */
    enum weld_combine combine;
    bool disjoint; /* its planner knows that no pieces meet */
    /* Ends the message when pieces disagree, such as "choose one with --overlap first or last". */
    const char *remedy;
    /* One value of the output's type that marks a missing one, if there is such. */
    struct weld_bytes missing;
    /* The first piece is the old output, left where it is: write only what the others touch. */
    bool extends;
    const char *recode_reason; /* set with the layout; NULL if every chunk is copied */
    GString *mappings;         /* of a virtual output */
};

/* Sets node->output, with no pieces yet, starting from the description LIKE. */
struct weld_output *weld_output_start(struct weld_job *job, struct weld_node *node,
                                      const struct weld_dataset *like);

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

static inline struct weld_piece *weld_output_piece(const struct weld_output *output, size_t index)
{
    return &g_array_index(output->pieces, struct weld_piece, index);
}

static inline const struct weld_dataset *weld_piece_source(const struct weld_piece *piece)
{
    return piece->origin ? piece->origin->stored : piece->layout;
}

/* About how many stored bytes the pieces hold. */
uint64_t weld_output_stored_bytes(const struct weld_output *output);
void weld_output_fini(struct weld_output *output);

#endif
