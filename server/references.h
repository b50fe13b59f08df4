/* Turns references by path into HDF5's references to the output's objects. */
#ifndef WELD_SERVER_REFERENCES_H
#define WELD_SERVER_REFERENCES_H

#include "proto/data/values.h"
#include "server/objects.h"

/* Keep it until the values have been written. */
typedef struct weld_resolver {
    struct weld_objects *objects;
    GSList *to_destroy;
} weld_resolver;

bool weld_references_resolve(struct weld_resolver *resolver, const struct weld_type *type,
                             void *live, size_t count, struct weld_error *err);
void weld_resolver_fini(struct weld_resolver *resolver);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(weld_resolver, weld_resolver_fini)

#endif
