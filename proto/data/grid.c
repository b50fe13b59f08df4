/* Boxes, grids of cells, and copying between arrays. */
#include "proto/data/grid.h"
#include <string.h>

int weld_compare_numbers(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void weld_box_init(struct weld_box *box, int rank, const hsize_t *start, const hsize_t *count)
{
    box->rank = rank;
    for (int i = 0; i < rank; i++) {
        box->start[i] = start ? start[i] : 0;
        box->count[i] = count[i];
    }
}

bool weld_box_clip(struct weld_box *box, const hsize_t *start, const hsize_t *count)
{
    for (int i = 0; i < box->rank; i++) {
        hsize_t low = MAX(box->start[i], start[i]),
                high = MIN(box->start[i] + box->count[i], start[i] + count[i]);
        if (low >= high)
            return false;
        box->start[i] = low;
        box->count[i] = high - low;
    }
    return box->rank >= 0;
}

uint64_t weld_box_elements(const struct weld_box *box)
{
    return weld_element_count(box->rank, box->count);
}

void weld_grid_init(struct weld_grid *grid, int rank, const hsize_t *dims, const hsize_t *cell)
{
    grid->rank = rank;
    for (int i = 0; i < rank; i++) {
        grid->dims[i] = dims[i];
        grid->cell[i] = cell[i];
        grid->cells[i] = dims[i] / cell[i] + (dims[i] % cell[i] != 0);
    }
    grid->total = weld_element_count(rank, grid->cells);
}

void weld_run_shape(int rank, const hsize_t *dims, size_t element_bytes, uint64_t bytes,
                    hsize_t *shape)
{
    uint64_t room = MAX(1, bytes / element_bytes);
    for (int i = rank - 1; i >= 0; i--) {
        shape[i] = CLAMP(dims[i], 1, room);
        room /= shape[i];
    }
}

uint64_t weld_grid_number(const struct weld_grid *grid, const hsize_t *element)
{
    uint64_t number = 0;
    for (int i = 0; i < grid->rank; i++)
        number = number * grid->cells[i] + element[i] / grid->cell[i];
    return number;
}

void weld_grid_box(const struct weld_grid *grid, uint64_t number, struct weld_box *box)
{
    box->rank = grid->rank;
    for (int i = grid->rank - 1; i >= 0; i--) {
        box->start[i] = number % grid->cells[i] * grid->cell[i];
        box->count[i] = MIN(grid->cell[i], grid->dims[i] - box->start[i]);
        number /= grid->cells[i];
    }
}

static hsize_t first_cell_start(const struct weld_cells *each, int axis)
{
    return each->box->start[axis] - each->box->start[axis] % each->grid->cell[axis];
}

void weld_cells_begin(struct weld_cells *each, const struct weld_grid *grid,
                      const struct weld_box *box)
{
    each->grid = grid;
    each->box = box;
    each->more = weld_box_elements(box) > 0;
    for (int i = 0; i < box->rank; i++)
        each->at[i] = first_cell_start(each, i);
}

void weld_cells_next(struct weld_cells *each)
{
    for (int i = each->box->rank - 1; i >= 0; i--) {
        if ((each->at[i] += each->grid->cell[i]) < each->box->start[i] + each->box->count[i])
            return;
        each->at[i] = first_cell_start(each, i);
    }
    each->more = false;
}

void weld_view_init(struct weld_view *view, const void *array, int rank, const hsize_t *dims,
                    size_t element_bytes)
{
    view->first = (char *)array;
    for (int i = rank - 1; i >= 0; i--)
        view->strides[i] =
            i == rank - 1 ? (int64_t)element_bytes : view->strides[i + 1] * (int64_t)dims[i + 1];
}

void weld_view_move(struct weld_view *view, int rank, const hsize_t *origin, const hsize_t *start)
{
    for (int i = 0; i < rank; i++)
        view->first += (int64_t)(start[i] - (origin ? origin[i] : 0)) * view->strides[i];
}

static inline void copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                            size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + (int64_t)i * to_stride, from + (int64_t)i * from_stride, bytes);
}

/* Two moves of a fixed size, which may overlap, are far cheaper than a call. */
static inline void copy_short_row(char *to, int64_t to_stride, const char *from,
                                  int64_t from_stride, size_t count, size_t bytes, size_t half)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(to + (int64_t)i * to_stride, from + (int64_t)i * from_stride, half);
        memcpy(to + (int64_t)i * to_stride + bytes - half,
               from + (int64_t)i * from_stride + bytes - half, half);
    }
}

static void copy_axes(char *to, const int64_t *to_strides, const char *from,
                      const int64_t *from_strides, int rank, const hsize_t *count, size_t bytes)
{
    if (rank == 0)
        memcpy(to, from, bytes);
    else if (rank == 1 && bytes == 4)
        copy_row(to, *to_strides, from, *from_strides, *count, 4);
    else if (rank == 1 && bytes == 8)
        copy_row(to, *to_strides, from, *from_strides, *count, 8);
    else if (rank == 1 && bytes <= 32 && bytes > 16)
        copy_short_row(to, *to_strides, from, *from_strides, *count, bytes, 16);
    else if (rank == 1 && bytes <= 16 && bytes > 8)
        copy_short_row(to, *to_strides, from, *from_strides, *count, bytes, 8);
    else if (rank == 1)
        copy_row(to, *to_strides, from, *from_strides, *count, bytes);
    else
        for (int64_t i = 0; i < (int64_t)*count; i++)
            copy_axes(to + i * *to_strides, to_strides + 1, from + i * *from_strides,
                      from_strides + 1, rank - 1, count + 1, bytes);
}

void weld_view_copy(const struct weld_view *to, const struct weld_view *from, int rank,
                    const hsize_t *count, size_t element_bytes)
{
    /* Last axes that are dense on both sides make one long element. */
    int64_t bytes = (int64_t)element_bytes;
    while (rank > 0 && (count[rank - 1] == 1 ||
                        (to->strides[rank - 1] == bytes && from->strides[rank - 1] == bytes)))
        bytes *= (int64_t)count[--rank];
    copy_axes(to->first, to->strides, from->first, from->strides, rank, count, bytes);
}

void weld_fill(void *array, size_t count, const void *element, size_t element_bytes)
{
    size_t size = count * element_bytes;
    if (!element || size == 0) {
        memset(array, 0, size);
        return;
    }
    memcpy(array, element, element_bytes);
    for (size_t done = element_bytes; done < size; done *= 2)
        memcpy((char *)array + done, array, MIN(done, size - done));
}
