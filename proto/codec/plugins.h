/* Filters that are not built into HDF5. */
#ifndef WELD_PLUGINS_H
#define WELD_PLUGINS_H

#include "proto/data/dataset.h"

/* Lets a dataset be created with exactly these parameters. Each filter from 256 up is registered
 * under the first name that it is met with, and without set_local, which would rewrite them. It
 * keeps its plugin's filter function if that is installed, so one process can both write and
 * recode; otherwise it fails when run. Cheap when repeated. */
bool weld_plugins_register(const struct weld_pipeline *pipeline, struct weld_error *err);

/* Lets DATASET's filters work out their parameters for its type and chunk shape, as they do when a
 * dataset is created, and puts the result in dataset->pipeline. */
bool weld_plugins_adapt(struct weld_dataset *dataset, struct weld_error *err);

/* In a caller's process: from now on, register nothing. */
void weld_plugins_leave_alone(void);

/* The first filter of PIPELINE that cannot be run here, or NULL. */
const struct weld_filter *weld_plugins_missing(const struct weld_pipeline *pipeline);

#endif
