/* What every public call does. */
#include "client/library/call.h"
#include "proto/codec/plugins.h"

static GMutex lock;

struct weld_call weld_call_begin(void)
{
    struct weld_call call = {0};
    g_mutex_lock(&lock);
    weld_plugins_leave_alone();
    H5Eget_auto2(H5E_DEFAULT, &call.printer, &call.printer_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return call;
}

void weld_call_end(const struct weld_call *call)
{
    H5Eset_auto2(H5E_DEFAULT, call->printer, call->printer_data);
    g_mutex_unlock(&lock);
}

int weld_call_status(bool ok, struct weld_error *err)
{
    return ok ? WELD_OK : (err->status = err->status == WELD_USAGE ? WELD_USAGE : WELD_FAILED);
}

const struct weld_type *weld_element_type(enum weld_element element, struct weld_error *err)
{
    hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_INT16,  H5T_NATIVE_INT32,  H5T_NATIVE_INT64,
                     H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64,
                     H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    static const struct weld_type *known[G_N_ELEMENTS(types)];
    if (element < WELD_INT8 || element > WELD_FLOAT64) {
        weld_error_set(err, WELD_CAUSE_USAGE,
                       "its element must be one of WELD_INT8 to WELD_FLOAT64");
        return NULL;
    }
    size_t index = element - WELD_INT8;
    return known[index] ? known[index] : (known[index] = weld_type_known(types[index]));
}
