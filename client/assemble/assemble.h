/* Turns an output's pieces into messages: stored chunks are copied where they line up, and decoded,
 * combined and encoded where they do not. */
#ifndef WELD_ASSEMBLE_H
#define WELD_ASSEMBLE_H

#include "client/plan/output.h"

struct weld_assembler;

/* Stays within team->buffer_bytes, counts in team->counters and ticks the team. FILES may be NULL
 * if all pieces are in memory. */
struct weld_assembler *weld_assembler_open(struct weld_team *team, struct weld_files *files,
                                           double tolerance);
void weld_assembler_close(struct weld_assembler *assembler);

/* Into how many parts, at most MOST, the output is worth cutting. More than one only if all of it
 * travels as WELD_CHUNK, or as WELD_BLOCK of a contiguous dataset. The same on every reader. */
size_t weld_assemble_parts(const struct weld_output *output, size_t most);

/* Whether every element will be written: see WELD_WHOLE. */
bool weld_assemble_writes_all(const struct weld_output *output);

/* Sends part PART of PARTS of the data, for the dataset ID that exists in SINK. Errors name the
 * input and the object. */
bool weld_assemble(struct weld_assembler *assembler, const struct weld_output *output, size_t part,
                   size_t parts, struct weld_sink *sink, uint64_t id, struct weld_error *err);

#endif
