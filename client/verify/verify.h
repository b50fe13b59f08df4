/* Compares an output with its plan, reading both sides through plain HDF5: neither h5weld's codecs
 * nor its assembler have a part in it. */
#ifndef WELD_VERIFY_H
#define WELD_VERIFY_H

#include "client/assemble/sources.h"

/* Collective. Fails at the first difference, naming it. */
bool weld_verify(struct weld_job *job, struct weld_input *result, struct weld_error *err);

/* Compares part PART of PARTS of the values of ACTUAL, a dataset of the result, with OUTPUT's
 * pieces. */
bool weld_verify_values(struct weld_job *job, struct weld_sources *sources,
                        const struct weld_output *output, const struct weld_origin *actual,
                        size_t part, size_t parts, struct weld_error *err);

#endif
