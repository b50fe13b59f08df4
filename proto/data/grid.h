/* Geometry: boxes, grids of cells, and copying between arrays. */
#ifndef WELD_GRID_H
#define WELD_GRID_H

#include "proto/data/dataset.h"

struct weld_box {
    int rank;
    hsize_t start[WELD_MAX_RANK], count[WELD_MAX_RANK];
};

/* START may be NULL for the corner. */
void weld_box_init(struct weld_box *box, int rank, const hsize_t *start, const hsize_t *count);
/* Cuts BOX down to what it shares with another; false if that is nothing. */
bool weld_box_clip(struct weld_box *box, const hsize_t *start, const hsize_t *count);
uint64_t weld_box_elements(const struct weld_box *box);

/* Cells are numbered in row-major order. */
struct weld_grid {
    int rank;
    uint64_t total; /* UINT64_MAX if there are too many */
    hsize_t dims[WELD_MAX_RANK], cell[WELD_MAX_RANK], cells[WELD_MAX_RANK];
};

void weld_grid_init(struct weld_grid *grid, int rank, const hsize_t *dims, const hsize_t *cell);
/* The largest shape of about BYTES whose cells are runs in row-major order. */
void weld_run_shape(int rank, const hsize_t *dims, size_t element_bytes, uint64_t bytes,
                    hsize_t *shape);
/* Of the cell that holds ELEMENT. */
uint64_t weld_grid_number(const struct weld_grid *grid, const hsize_t *element);
/* A cell, cut to the extent. */
void weld_grid_box(const struct weld_grid *grid, uint64_t number, struct weld_box *box);

/* Visits the cells that a box touches, whose first elements it gives in `at`:
 * for (weld_cells_begin(&each, grid, box); each.more; weld_cells_next(&each)) */
struct weld_cells {
    const struct weld_grid *grid;
    const struct weld_box *box;
    bool more;
    hsize_t at[WELD_MAX_RANK];
};

void weld_cells_begin(struct weld_cells *each, const struct weld_grid *grid,
                      const struct weld_box *box);
void weld_cells_next(struct weld_cells *each);

/* Elements in memory: the first, and the bytes from one to the next on each axis. */
struct weld_view {
    char *first;
    int64_t strides[WELD_MAX_RANK];
};

/* Of a row-major array. */
void weld_view_init(struct weld_view *view, const void *array, int rank, const hsize_t *dims,
                    size_t element_bytes);
/* If the view's first element is at ORIGIN, which may be NULL for the corner, makes it the one at
 * START. */
void weld_view_move(struct weld_view *view, int rank, const hsize_t *origin, const hsize_t *start);
void weld_view_copy(const struct weld_view *to, const struct weld_view *from, int rank,
                    const hsize_t *count, size_t element_bytes);

/* Sets COUNT elements to ELEMENT, or to zeros if that is NULL. */
void weld_fill(void *array, size_t count, const void *element, size_t element_bytes);

/* For sorting uint64_t. */
int weld_compare_numbers(const void *a, const void *b);

#endif
