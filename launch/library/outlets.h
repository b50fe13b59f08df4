/* The library's ways to a writer. Free each with g_free, once its gatherer is closed. */
#ifndef WELD_OUTLETS_H
#define WELD_OUTLETS_H

#include "client/library/gather.h"

struct weld_outlet *weld_outlet_here(void);
/* KEY_FILE may be NULL. */
struct weld_outlet *weld_outlet_daemon(const char *address, const char *key_file);

#endif
