/* One file that a job reads. */
#ifndef WELD_INPUT_H
#define WELD_INPUT_H

#include "proto/wire/sink.h"

struct weld_input {
    const char *path; /* as given; it names the file in messages */
    const char *nest; /* where its root goes: "" or "/a/b" */
    const char *root; /* if set, the object that goes there instead of the root */
    size_t index;     /* in job->inputs; WELD_NOT_LISTED if reached by a link or mapping */
    uint64_t size_bytes, modified_ns;

    /* The output itself is read through its writer, as this host may not see the file. */
    struct weld_sink *through;
    bool sealed;    /* the result, rather than the old output */
    bool is_result; /* it is being verified, so its references are taken as they are */

    /* Set by the scan. */
    bool netcdf;
    bool usual_format; /* 8-byte addresses and lengths, and no shared messages */
    bool split;        /* several readers copy from it */
    bool entangled;    /* the plan holds some of its objects that have several names or users */
    uint64_t user_block_bytes;
    struct weld_bytes user_block; /* without its trailing zeros */

    struct weld_identity *identity; /* see client/provenance */
};

#define WELD_NOT_LISTED SIZE_MAX

#endif
