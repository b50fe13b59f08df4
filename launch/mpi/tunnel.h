/* Carries sockets' bytes between ranks. See struct weld_mpi. */
#ifndef WELD_MPI_TUNNEL_H
#define WELD_MPI_TUNNEL_H

#include "launch/mpi/module.h"

void weld_mpi_tunnel(const struct weld_tunnel_end *ends, int count, int stop_fd);

#endif
