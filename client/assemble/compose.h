/* Works out the values of one cell of an output from the pieces that touch it. */
#ifndef WELD_COMPOSE_H
#define WELD_COMPOSE_H

#include "client/assemble/assemble.h"

struct weld_cell {
    struct weld_box box;
    const hsize_t *dims;           /* of the array: the box, or a whole chunk that begins with it */
    const struct weld_box *wanted; /* all that will be composed, in this and later cells */
    const guint *pieces;           /* their indexes, rising */
    size_t piece_count;
};

/* Returns the array, which is the assembler's until the next call; NULL on failure. */
void *weld_compose(struct weld_assembler *assembler, const struct weld_output *output,
                   const struct weld_cell *cell, struct weld_arena *arena, struct weld_error *err);

/* BOX of PIECE as dense values of TYPE. MISSING is as for weld_convert. */
bool weld_piece_values(struct weld_assembler *assembler, const struct weld_output *output,
                       const struct weld_piece *piece, const struct weld_box *box,
                       const struct weld_box *wanted, const struct weld_type *type, void *out,
                       uint8_t *missing, struct weld_arena *arena, struct weld_error *err);

/* Whether leaving out what PIECE has not stored gives the same output. */
bool weld_piece_fill_is_neutral(const struct weld_output *output, const struct weld_piece *piece);

/* Adds the piece's file and path to ERR, unless it has them. */
bool weld_fail_in_piece(const struct weld_output *output, const struct weld_piece *piece,
                        struct weld_error *err);

#endif
