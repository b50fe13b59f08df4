/* User-defined links, which HDF5 reads and writes only once their class is registered. */
#ifndef WELD_USER_LINK_H
#define WELD_USER_LINK_H

#include "proto/base/hdf5.h"

/* Registers a class that keeps a link's bytes and leads nowhere. */
bool weld_user_link_register(int class);

#endif
