/* The description of a dataset: all that creating it needs. A plain value, free to copy. */
#ifndef WELD_DATASET_H
#define WELD_DATASET_H

#include "proto/base/arena.h"
#include "proto/base/limits.h"
#include "proto/data/pipeline.h"
#include "proto/data/type.h"

/* The rank of a null dataspace. A scalar's is 0. */
enum { WELD_NULL_RANK = -1 };

/* Which creation orders an object records. */
enum weld_order {
    WELD_LINKS_TRACKED = 1,
    WELD_LINKS_INDEXED = 2,
    WELD_ATTRIBUTES_TRACKED = 4,
    WELD_ATTRIBUTES_INDEXED = 8,
    WELD_ALL_ORDERS = 15
};

struct weld_dataset {
    const struct weld_type *type;
    const struct weld_pipeline *pipeline;
    int rank;
    H5D_layout_t layout;
    bool external;          /* an input's contiguous data lies in other files */
    unsigned chunk_options; /* of H5Pget_chunk_opts */
    unsigned order;
    H5D_fill_value_t fill_state;
    H5D_fill_time_t fill_time;
    struct weld_bytes fill; /* one encoded value, borrowed, if fill_state is user-defined */
    hsize_t dims[WELD_MAX_RANK], max[WELD_MAX_RANK], chunk[WELD_MAX_RANK];
};

/* Contiguous, unfiltered, of fixed size, with the default fill. */
void weld_dataset_init(struct weld_dataset *dataset, const struct weld_type *type, int rank,
                       const hsize_t *dims);

/* Describes an open dataset; its fill value goes in ARENA. Sets *COMMITTED to the address of its
 * committed type, or 0. */
bool weld_dataset_describe(hid_t open, struct weld_dataset *dataset, uint64_t *committed,
                           struct weld_arena *arena, struct weld_error *err);

/* New handles for the caller to close; negative on failure. The list's filters must be registered
 * (see proto/codec/plugins.h) before a dataset is created with it. */
hid_t weld_space_create(int rank, const hsize_t *dims, const hsize_t *max);
hid_t weld_dataset_creation_list(const struct weld_dataset *dataset, struct weld_error *err);
/* Returns the rank. MAX may be NULL. */
int weld_space_shape(hid_t space, hsize_t *dims, hsize_t *max);
/* Whether its shape, maximum shape and chunks are possible together. */
bool weld_dataset_is_consistent(const struct weld_dataset *dataset);
/* A chunk that skips all of its filters must have its plain size. */
bool weld_stored_size_fits(uint64_t filter_count, uint32_t filter_mask, uint64_t size,
                           uint64_t chunk_bytes);
bool weld_dims_equal(int rank, const hsize_t *a, const hsize_t *b);
/* Whether one creation list serves both. */
bool weld_datasets_stored_alike(const struct weld_dataset *a, const struct weld_dataset *b);

/* The order flags of a creation list; IS_GROUP adds those of links. Setting also turns off times.
 */
unsigned weld_order_of(hid_t creation_list, bool is_group);
bool weld_order_set(hid_t creation_list, bool is_group, unsigned order);

/* The address of TYPE's object if it is committed, else 0. */
uint64_t weld_committed_address(hid_t type);

/* Products stop at UINT64_MAX instead of wrapping. A null dataspace has no elements. */
uint64_t weld_product(uint64_t a, uint64_t b);
uint64_t weld_element_count(int rank, const hsize_t *dims);
uint64_t weld_dataset_bytes(const struct weld_dataset *dataset);
uint64_t weld_chunk_bytes(const struct weld_dataset *dataset);

/* "(3, 330, 360)". The caller frees it. */
char *weld_shape_text(int rank, const hsize_t *dims);

void weld_put_dataset(GString *out, const struct weld_dataset *dataset);
/* Takes any bytes safely; the fill value points into them. */
bool weld_get_dataset(struct weld_cursor *in, struct weld_dataset *dataset, struct weld_error *err);

#endif
