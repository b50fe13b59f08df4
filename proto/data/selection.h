/* A dataspace's selection, as checked fields: for region references and virtual mappings. */
#ifndef WELD_SELECTION_H
#define WELD_SELECTION_H

#include "proto/base/error.h"
#include "proto/wire/pack.h"

bool weld_put_selection(GString *out, hid_t space, struct weld_error *err);
/* STEP may be NULL. */
void weld_put_box_selection(GString *out, int rank, const hsize_t *start, const hsize_t *step,
                            const hsize_t *count);
/* Selects it in SPACE, moved by SHIFT unless that is NULL. Takes any bytes safely. */
bool weld_get_selection(struct weld_cursor *in, hid_t space, const hsize_t *shift,
                        struct weld_error *err);

/* One source of a virtual dataset. The steps may be NULL. */
struct weld_mapping {
    const char *file, *path; /* plain text: '%' is escaped on the way. "." is the same file */
    int source_rank, rank;
    const hsize_t *source_dims, *source_start, *source_step, *source_count;
    const hsize_t *start, *step, *count;
};

/* Mappings are put one after another. */
void weld_put_mapping(GString *out, const struct weld_mapping *mapping);
/* Adds them all to DCPL, for a dataset of dataspace SPACE. Takes any bytes safely. */
bool weld_mappings_apply(struct weld_bytes mappings, hid_t dcpl, hid_t space,
                         struct weld_error *err);

#endif
