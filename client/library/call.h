/* What every public call does, as a guest in its caller's process. */
#ifndef WELD_CALL_H
#define WELD_CALL_H

#include "proto/data/type.h"
#include <h5weld/h5weld.h>

struct weld_call {
    H5E_auto2_t printer;
    void *printer_data;
};

/* `WELD_CALL;` takes the library's lock and silences HDF5, until the scope ends. */
#define WELD_CALL __attribute__((cleanup(weld_call_end))) struct weld_call call = weld_call_begin()
struct weld_call weld_call_begin(void);
void weld_call_end(const struct weld_call *call);

/* What a call returns. */
int weld_call_status(bool ok, struct weld_error *err);

/* NULL, with a usage error, unless ELEMENT is a type of number. */
const struct weld_type *weld_element_type(enum weld_element element, struct weld_error *err);

#endif
