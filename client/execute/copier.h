/* Sends objects to the output, whether the plan holds them or a walk finds them.
 *
 * A "place" is a message with only id, parent, name and flags set: the object's id, and where its
 * name goes. With parent WELD_NO_ID the object stays unnamed, for the leader to link.
 *
 * An object with several names or users must be made once, by one writer. A reader may claim such
 * objects only in an input that it has to itself; in the others, they are the leader's. */
#ifndef WELD_COPIER_H
#define WELD_COPIER_H

#include "client/assemble/assemble.h"
#include "client/execute/late.h"

struct weld_copier {
    struct weld_job *job;
    struct weld_assembler *assembler;
    /* Links and errands (see walk.h), in order; then values that hold references. */
    struct weld_recorder late_links, late_values;
    GHashTable *claims; /* (file, address) -> id */
    uint64_t next_id;
    bool joined; /* the leader is doing what had to wait */
};

void weld_copier_init(struct weld_copier *copier, struct weld_job *job);
void weld_copier_fini(struct weld_copier *copier);

bool weld_copier_may_claim(const struct weld_copier *copier, const struct weld_input *input);
/* The id of the output's object for the one at ADDRESS in ORIGIN's file, or WELD_NO_ID. */
uint64_t weld_copier_claimed(struct weld_copier *copier, const struct weld_origin *origin,
                             uint64_t address);
void weld_copier_claim(struct weld_copier *copier, const struct weld_origin *origin,
                       uint64_t address, uint64_t id);
/* The id of the committed type at ADDRESS in USER's file, which is copied now if need be. */
bool weld_copier_type(struct weld_copier *copier, const struct weld_origin *user, uint64_t address,
                      uint64_t *id, struct weld_error *err);

/* Attributes that hold references keep their place now, and are filled in late; that sets *KEEP.
 * ORIGINS are where they may have come from. OLD, if given, is what the object has already. */
bool weld_send_attributes(struct weld_copier *copier, uint64_t id,
                          const struct weld_attributes *attributes,
                          const struct weld_origin *origins, size_t origin_count,
                          const struct weld_attributes *old, bool *keep, struct weld_error *err);
bool weld_send_comment(struct weld_copier *copier, uint64_t id, const char *comment,
                       struct weld_error *err);
bool weld_send_close(struct weld_copier *copier, uint64_t id, bool keep, struct weld_error *err);

/* Creates OUTPUT, with MODEL's committed type if it has one and that fits. MODEL may be NULL. */
bool weld_send_dataset(struct weld_copier *copier, struct weld_message place,
                       const struct weld_output *output, const struct weld_origin *model,
                       struct weld_error *err);
/* References are sent late; that sets *KEEP. */
bool weld_send_values(struct weld_copier *copier, struct weld_message place,
                      const struct weld_output *output, size_t part, size_t parts, bool *keep,
                      struct weld_error *err);

/* Makes PLACE the soft, external or user-defined link that ORIGIN is, so that it still reaches its
 * target. Strings go in ARENA. */
void weld_describe_link(const struct weld_job *job, const struct weld_origin *origin,
                        struct weld_message *place, struct weld_arena *arena);

#endif
