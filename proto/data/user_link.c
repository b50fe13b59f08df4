/* User-defined links. */
#include "proto/data/user_link.h"
#include <glib.h>
#include <string.h>

static ssize_t give_link_data(const char *name [[maybe_unused]], const void *data, size_t size,
                              void *out, size_t room)
{
    if (out && size)
        memcpy(out, data, MIN(size, room));
    return (ssize_t)size;
}

static hid_t lead_nowhere(const char *name [[maybe_unused]], hid_t group [[maybe_unused]],
                          const void *data [[maybe_unused]], size_t size [[maybe_unused]],
                          hid_t access [[maybe_unused]], hid_t transfer [[maybe_unused]])
{
    return H5I_INVALID_HID;
}

bool weld_user_link_register(int class)
{
    H5L_class_t stand_in = {.version = H5L_LINK_CLASS_T_VERS,
                            .id = class,
                            .trav_func = lead_nowhere,
                            .query_func = give_link_data};
    return class > H5L_TYPE_EXTERNAL &&
           (H5Lis_registered(class) > 0 || H5Lregister(&stand_in) >= 0);
}
