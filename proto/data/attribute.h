/* An attribute with its value. It owns nothing that it points to. */
#ifndef WELD_ATTRIBUTE_H
#define WELD_ATTRIBUTE_H

#include "proto/data/dataset.h"

struct weld_attribute {
    const char *name;
    bool utf8_name;
    const struct weld_type *type;
    uint64_t committed; /* the address of its committed type in its input, or 0 */
    int rank;
    const hsize_t *dims;
    struct weld_bytes value; /* encoded: see values.h */
};

/* In creation order where that is recorded. */
struct weld_attributes {
    size_t count;
    const struct weld_attribute *items;
};

/* NULL if there is none; LIST may be NULL too. */
const struct weld_attribute *weld_attributes_find(const struct weld_attributes *list,
                                                  const char *name);
/* The same type, shape and bytes. */
bool weld_attributes_equal(const struct weld_attribute *a, const struct weld_attribute *b);

size_t weld_attribute_count(const struct weld_attribute *attribute);
/* A live copy of a value that this process encoded. */
void *weld_attribute_live(const struct weld_attribute *attribute, struct weld_arena *arena);

/* Converts an integer or float attribute to MEMORY_TYPE and returns how many elements it has, of
 * which the first MOST are stored. 0 if ATTRIBUTE is NULL or not numeric. */
size_t weld_attribute_numbers(const struct weld_attribute *attribute, hid_t memory_type, void *out,
                              size_t most);
/* The one string that it holds, of fixed or variable length, for the caller to free; else NULL. */
char *weld_attribute_text(const struct weld_attribute *attribute);
/* Its value for a message, cut short if long. The caller frees it. */
char *weld_attribute_preview(const struct weld_attribute *attribute);

/* New attributes in ARENA. Text is a scalar string of fixed length, as netCDF writes it. Numbers
 * are converted from MEMORY_TYPE to TYPE; NULL if one does not fit. */
struct weld_attribute *weld_attribute_from_live(struct weld_arena *arena, const char *name,
                                                const struct weld_type *type, int rank,
                                                const hsize_t *dims, const void *live);
struct weld_attribute *weld_attribute_from_text(struct weld_arena *arena, const char *name,
                                                const char *text);
struct weld_attribute *weld_attribute_from_numbers(struct weld_arena *arena, const char *name,
                                                   const struct weld_type *type, int rank,
                                                   const hsize_t *dims, hid_t memory_type,
                                                   const void *numbers);

void weld_put_attribute(GString *out, const struct weld_attribute *attribute);
/* Takes any bytes safely. The result points into them and into DIMS. */
bool weld_get_attribute(struct weld_cursor *in, struct weld_attribute *attribute,
                        hsize_t dims[WELD_MAX_RANK], struct weld_error *err);

#endif
