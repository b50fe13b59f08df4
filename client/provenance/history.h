/* Provenance as an output stores it. docs/formats.md gives the layout. */
#ifndef WELD_HISTORY_H
#define WELD_HISTORY_H

#include "client/provenance/identity.h"

#define WELD_PROVENANCE_ATTRIBUTE "h5weld_provenance"

/* A value of one of a job's inputs that the output does not show. A user block has no path, and
 * only its value is set. */
struct weld_aside {
    size_t input;
    const char *path;
    struct weld_attribute attribute;
};

struct weld_record {
    const char *job, *command, *selection, *version;
    uint64_t time_seconds;
    bool on_foreign_data; /* the file holds data that no record's inputs account for */
    size_t input_count, aside_count;
    struct weld_identity *inputs;
    struct weld_aside *asides;
};

typedef struct weld_history {
    GArray *records;          /* oldest first */
    const char *link;         /* the attribute's text; NULL if the file has none */
    struct weld_bytes newest; /* the entry that it leads to */
    uint64_t newest_address;
    struct weld_arena arena;
} weld_history;

/* Fails if the provenance that the attribute names is gone, damaged, or of a later format. */
bool weld_history_load(struct weld_history *history, hid_t file, struct weld_error *err);
/* Whether all of the file came from the inputs that it lists. */
bool weld_history_tells_all(const struct weld_history *history);
void weld_history_fini(struct weld_history *history);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(weld_history, weld_history_fini)

/* Stores COUNT records in the output. HELD is what it holds already, or NULL. */
bool weld_history_store(struct weld_sink *sink, const struct weld_history *held,
                        const struct weld_record *records, size_t count, struct weld_error *err);

#endif
