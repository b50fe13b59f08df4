/* What tells one input from another. */
#ifndef WELD_IDENTITY_H
#define WELD_IDENTITY_H

#include "client/input/input.h"

struct weld_identity {
    const char *name; /* absolute, without symbolic links */
    uint64_t size_bytes, modified_ns;
    uint64_t sample;  /* a hash of parts spread over the file */
    uint64_t hash[2]; /* of all of it; zeros if it was not taken */
};

/* Reads all of a small file, and with WHOLE of any. Fails if it has changed since it was listed. */
bool weld_identify(const struct weld_input *input, bool whole, struct weld_identity *identity,
                   struct weld_arena *arena, struct weld_error *err);

bool weld_input_is_unchanged(const struct weld_input *input, struct weld_error *err);

enum weld_likeness { WELD_DIFFERENT, WELD_PERHAPS_SAME, WELD_SAME };
enum weld_likeness weld_contents_compare(const struct weld_identity *a,
                                         const struct weld_identity *b);

void weld_put_identity(GString *out, const struct weld_identity *identity);
/* The name points into IN's bytes. */
void weld_get_identity(struct weld_cursor *in, struct weld_identity *identity);

#endif
