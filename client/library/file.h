/* An output as one rank has it open. */
#ifndef WELD_LIBRARY_FILE_H
#define WELD_LIBRARY_FILE_H

#include "client/assemble/assemble.h"
#include "client/library/call.h"

struct weld_file {
    struct weld_team team;
    struct weld_sink *sink; /* to the gatherer */
    /* Releases the way to the gatherer, and the memory that this struct is the start of. */
    void (*release)(struct weld_file *file);

    struct weld_assembler *assembler;
    char *name, *report;
    enum weld_mode mode;
    bool in_dump;
};

/* The caller then sets `sink` and `release`. */
void weld_file_init(struct weld_file *file, const char *name, enum weld_mode mode,
                    uint64_t buffer_bytes);

/* Sends a message that has a reply, and fails if the dump has. REPLY holds the rest of it. */
bool weld_file_ask(struct weld_file *file, struct weld_message message, GString *reply,
                   struct weld_error *err);
bool weld_file_begin(struct weld_file *file, struct weld_error *err);
/* Returns a call's status. A failure here becomes the dump's. */
int weld_file_conclude(struct weld_file *file, bool ok, struct weld_error *err);

/* PATH as an absolute one without repeated slashes, for the caller to free. */
char *weld_object_path(const char *path);

#endif
