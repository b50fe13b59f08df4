/* Finds the pieces of an output that meet, and the gaps between them, by cutting space in two. */
#include "client/plan/overlaps.h"
#include <string.h>

enum { FEW_PIECES = 4 };

static gint by_place(gconstpointer a, gconstpointer b, gpointer context)
{
    const struct weld_output *output = context;
    const struct weld_piece *left = weld_output_piece(output, *(const guint *)a),
                            *right = weld_output_piece(output, *(const guint *)b);
    size_t bytes = output->dataset.rank * sizeof(hsize_t);
    int order = memcmp(left->to, right->to, bytes);
    return order ? order : memcmp(left->count, right->count, bytes);
}

static bool meets(const struct weld_box *region, const struct weld_piece *piece)
{
    struct weld_box box;
    weld_box_init(&box, region->rank, region->start, region->count);
    return weld_box_clip(&box, piece->to, piece->count);
}

static GArray *pieces_in(const struct weld_output *output, const GArray *among,
                         const struct weld_box *region)
{
    GArray *inside = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < (among ? among->len : output->pieces->len); i++) {
        guint index = among ? g_array_index(among, guint, i) : i;
        if (meets(region, weld_output_piece(output, index)))
            g_array_append_val(inside, index);
    }
    return inside;
}

/* Cuts REGION at the median border of the axis that has most borders in it; false if it has none.
 */
static bool halve(const struct weld_output *output, const GArray *pieces,
                  const struct weld_box *region, struct weld_box halves[2])
{
    guint most = 0;
    for (int axis = 0; axis < region->rank; axis++) {
        g_autoptr(GArray) borders = g_array_new(false, false, sizeof(uint64_t));
        for (guint i = 0; i < 2 * pieces->len; i++) {
            const struct weld_piece *piece =
                weld_output_piece(output, g_array_index(pieces, guint, i / 2));
            uint64_t border = piece->to[axis] + i % 2 * piece->count[axis];
            if (border > region->start[axis] && border < region->start[axis] + region->count[axis])
                g_array_append_val(borders, border);
        }
        if (borders->len <= most)
            continue;
        most = borders->len;
        g_array_sort(borders, weld_compare_numbers);
        halves[0] = halves[1] = *region;
        halves[1].start[axis] = g_array_index(borders, uint64_t, most / 2);
        halves[0].count[axis] = halves[1].start[axis] - region->start[axis];
        halves[1].count[axis] -= halves[0].count[axis];
    }
    return most > 0;
}

/* A pair belongs to the region that holds the first element that the two share. */
static void find_pairs(const struct weld_output *output, const GArray *among,
                       const struct weld_box *region, GArray *pairs)
{
    g_autoptr(GArray) pieces = pieces_in(output, among, region);
    struct weld_box halves[2], shared;
    if (pieces->len > FEW_PIECES && halve(output, pieces, region, halves)) {
        find_pairs(output, pieces, &halves[0], pairs);
        find_pairs(output, pieces, &halves[1], pairs);
        return;
    }
    for (guint i = 0; i < pieces->len; i++)
        for (guint k = 0; k < i; k++) {
            guint a = g_array_index(pieces, guint, i), b = g_array_index(pieces, guint, k);
            weld_box_init(&shared, region->rank, weld_output_piece(output, a)->to,
                          weld_output_piece(output, a)->count);
            bool here = weld_box_clip(&shared, weld_output_piece(output, b)->to,
                                      weld_output_piece(output, b)->count);
            for (int axis = 0; here && axis < region->rank; axis++)
                here = shared.start[axis] - region->start[axis] < region->count[axis];
            if (here)
                g_array_append_vals(pairs, &(struct weld_overlap_pair){MIN(a, b), MAX(a, b), false},
                                    1);
        }
}

GArray *weld_output_overlaps(const struct weld_output *output)
{
    GArray *pairs = g_array_new(false, false, sizeof(struct weld_overlap_pair));
    struct weld_box all;
    weld_box_init(&all, output->dataset.rank, NULL, output->dataset.dims);
    g_autoptr(GArray) pieces = pieces_in(output, NULL, &all);
    g_array_sort_with_data(pieces, by_place, (void *)output);
    guint *indexes = (guint *)pieces->data, distinct = 0;
    for (guint i = 0; i < pieces->len; i++)
        if (distinct > 0 && by_place(&indexes[distinct - 1], &indexes[i], (void *)output) == 0)
            g_array_append_vals(
                pairs, &(struct weld_overlap_pair){indexes[distinct - 1], indexes[i], true}, 1);
        else
            indexes[distinct++] = indexes[i];
    find_pairs(output, g_array_set_size(pieces, distinct), &all, pairs);
    return pairs;
}

static bool find_hole(const struct weld_output *output, const GArray *among,
                      const struct weld_box *region, hsize_t *place)
{
    g_autoptr(GArray) pieces = pieces_in(output, among, region);
    struct weld_box halves[2];
    if (pieces->len == 0) {
        memcpy(place, region->start, region->rank * sizeof *place);
        return true;
    }
    return halve(output, pieces, region, halves) && (find_hole(output, pieces, &halves[0], place) ||
                                                     find_hole(output, pieces, &halves[1], place));
}

bool weld_output_find_hole(const struct weld_output *output, hsize_t *place)
{
    struct weld_box all;
    weld_box_init(&all, output->dataset.rank, NULL, output->dataset.dims);
    return weld_box_elements(&all) > 0 && find_hole(output, NULL, &all, place);
}
