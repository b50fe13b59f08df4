/* Sockets by ADDRESS: a path if it has a '/', else HOST:PORT. Calls return -1 on failure. */
#ifndef WELD_ADDRESS_H
#define WELD_ADDRESS_H

#include "proto/base/error.h"

bool weld_address_is_local(const char *address);
int weld_address_connect(const char *address, struct weld_error *err);
/* The socket does not block. *BOUND, for the caller to free, is ADDRESS with the real port. */
int weld_address_listen(const char *address, bool loopback_only, char **bound,
                        struct weld_error *err);
/* For a connected socket: large buffers, and no delay. */
void weld_socket_tune(int fd);

#endif
