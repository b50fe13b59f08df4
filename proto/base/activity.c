/* What this process is working on. */
#include "proto/base/activity.h"

struct weld_activity weld_activity;
