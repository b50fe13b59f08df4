/* An output whose gatherer is in the caller's own process. */
#ifndef WELD_LIBRARY_OPEN_H
#define WELD_LIBRARY_OPEN_H

#include "client/library/file.h"
#include "launch/library/outlets.h"

/* Takes over OUTLET. */
struct weld_file *weld_file_alone(struct weld_outlet *outlet, const char *name, enum weld_mode mode,
                                  size_t buffer_bytes);

#endif
