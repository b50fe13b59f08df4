/* The commands and their options. These two tables drive parsing, --help, the man page and
 * completion. */
#ifndef WELD_CLI_OPTIONS_H
#define WELD_CLI_OPTIONS_H

#include "client/options.h"
#include "proto/base/error.h"

/* The jobs come first, as in weld_job_kind. */
enum weld_command_kind {
    WELD_VERIFY = WELD_PACK + 1,
    WELD_INFO,
    WELD_RECOVER,
    WELD_SERVE,
    WELD_STATUS,
    WELD_COMMAND_COUNT
};

struct weld_command_row {
    const char *name, *arguments, *summary, *example;
};

extern const struct weld_command_row weld_commands[WELD_COMMAND_COUNT];

/* All that a command line says. Its strings are those of argv. */
struct weld_command {
    int kind;
    struct weld_options job;
    GPtrArray *arguments;
    const char *from, *report, *to, *key_file, *status, *root, *listen;
    int processes, writers;
    uint64_t buffer_bytes;
    bool quiet, verbose, json, watch, help;
};

/* Stores TEXT, which is NULL for a flag, in FIELD. The error says only what was expected. */
typedef bool weld_parse_fn(const char *text, void *field, struct weld_error *err);

struct weld_option_row {
    const char *name;
    char letter;
    const char *argument; /* NULL for a flag; choices are joined by '|' */
    unsigned commands;    /* a bit for each command that takes it */
    weld_parse_fn *parse;
    size_t offset; /* in struct weld_command */
    const char *help;
};

/* Ends with a row that has no name. */
extern const struct weld_option_row weld_option_rows[];

/* ARGV begins with the command's name. */
bool weld_command_parse(struct weld_command *command, char **argv, struct weld_error *err);

#endif
