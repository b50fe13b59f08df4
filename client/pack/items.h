/* The items of a pack: the groups that hold datasets. */
#ifndef WELD_ITEMS_H
#define WELD_ITEMS_H

#include "client/plan/output.h"

struct weld_packing {
    struct weld_job *job;
    struct weld_node *source; /* the scanned tree; job->root is the packed one */
    GPtrArray *items;         /* its groups that hold datasets, by path */
};

/* Replaces the old output's packed datasets in SOURCE by the items that they hold. Collective. */
bool weld_pack_unpack(struct weld_packing *packing, struct weld_error *err);

/* Makes columns of the attributes of HOLDERS, which has a node or NULL for each item. PLACE is the
 * columns' path below /attributes. SHARED, if given, gets those that are the same in all. */
void weld_pack_attributes(struct weld_packing *packing, struct weld_node *const *holders,
                          const char *place, struct weld_node *shared);

/* Keeps what fits no column, at NODE's path below /rest. */
void weld_pack_keep(struct weld_packing *packing, const struct weld_node *node,
                    const struct weld_attribute *attribute);

/* Adds /present/PLACE if some item has a zero in PRESENT, which is borrowed for the job. */
void weld_pack_presence(struct weld_packing *packing, const char *place, const uint8_t *present);

#endif
