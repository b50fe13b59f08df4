/* A writer: applies readers' messages to the output, after checking them. HDF5's thread only. */
#ifndef WELD_WRITER_H
#define WELD_WRITER_H

#include "proto/transport/team.h"
#include "proto/wire/sink.h"

struct weld_writer_setup {
    /* The job's writers; rank 0 is the first. A job that appends has only one. The writer counts in
     * team->counters, and hands those over in its replies. */
    struct weld_team *team;
    /* How many readers it serves. The first writer's reader 0 is the leader. */
    int readers;
    /* A daemon's root, outside which nothing is read or written; else NULL. */
    const char *root;
    /* In a caller's process: register no stand-in for a filter. */
    bool guest;
    /* If set, told what a launch needs in order to clean up after a kill; see
     * weld_output_clean_up. Called by the first writer before it creates any file. */
    void (*claimed)(void *context, const char *output_path, const char *temporary_path);
    void *context;
};

struct weld_writer;

struct weld_writer *weld_writer_open(const struct weld_writer_setup *setup);
/* The sink for one of its readers. The writer owns it; closing it does nothing. */
struct weld_sink *weld_writer_sink(struct weld_writer *writer, int reader);
/* Before a commit, this discards the job and leaves no file of it. */
void weld_writer_close(struct weld_writer *writer);

/* After the job's writers were killed: removes its temporary file, and undoes or finishes its
 * append. Calls no HDF5, and does not wait for or disturb another job on the same output. */
void weld_output_clean_up(const char *output_path, const char *temporary_path);

/* `h5weld recover`. Sets *CHANGED if there was anything to do. */
bool weld_output_recover(const char *output_path, bool *changed, struct weld_error *err);

/* Whether a file's base name is that of a temporary output or a redo log. */
bool weld_output_is_scratch(const char *base_name);

#endif
