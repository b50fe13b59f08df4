/* Turns a worker's crash, or an endless loop in HDF5, into a report that names the input. */
#ifndef WELD_GUARD_H
#define WELD_GUARD_H

void weld_guard_start(int hub_fd);

#endif
