/* One file that a job reads. */
#ifndef WELD_INPUT_H
#define WELD_INPUT_H

#include "proto/wire/sink.h"

struct weld_input {
    const char *path; /* as given; it names the file in messages */
    const char *nest; /* where its root goes: "" or "/a/b" */
    size_t index;     /* in job->inputs; WELD_NOT_LISTED if reached by a link or mapping */
    uint64_t size_bytes;

    /* The output itself is read through its writer, as this host may not see the file. */
    struct weld_sink *through;
    bool sealed; /* the result, rather than the old output */

    /* Set by the scan. */
    bool netcdf;
    uint64_t user_block_bytes;
    struct weld_bytes user_block; /* without its trailing zeros */
    struct weld_dimension_ids *dimension_ids;
};

#define WELD_NOT_LISTED SIZE_MAX

#endif
