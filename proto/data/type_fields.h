/* A datatype as checked fields. H5Tdecode takes no length, so it cannot be given a peer's bytes. */
#ifndef WELD_TYPE_FIELDS_H
#define WELD_TYPE_FIELDS_H

#include "proto/data/type.h"

bool weld_put_type_fields(GString *out, hid_t type, struct weld_error *err);
/* A new handle, or a negative one. Takes any bytes safely. */
hid_t weld_get_type_fields(struct weld_cursor *in);

enum weld_slot_kind weld_reference_kind(hid_t reference_type);

#endif
