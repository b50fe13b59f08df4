/* A writer: applies readers' messages to the output, after checking them. HDF5's thread only. */
#ifndef WELD_WRITER_H
#define WELD_WRITER_H

#include "proto/transport/team.h"
#include "proto/wire/sink.h"

struct weld_writer;

/* TEAM is the job's writers, of which rank 0 is the first; a job that appends has only one. The
 * writer counts in team->counters, and hands those over in its replies. It serves READERS readers;
 * the first writer's reader 0 is the leader. ROOT is a daemon's, outside which nothing is read or
 * written; else NULL. */
struct weld_writer *weld_writer_open(struct weld_team *team, int readers, const char *root);
/* The sink for one of its readers. The writer owns it; closing it does nothing. */
struct weld_sink *weld_writer_sink(struct weld_writer *writer, int reader);
/* Before a commit, this discards the job and leaves no file of it. */
void weld_writer_close(struct weld_writer *writer);

#endif
