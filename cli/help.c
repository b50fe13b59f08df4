/* --help, the man page and bash completion. */
#include "cli/commands.h"
#include <stdio.h>

#define ABOUT "combines thousands of HDF5 and netCDF-4 files into one"

enum { HELP_COLUMN = 28, LINE_WIDTH = 100 };

static bool takes(const struct weld_option_row *row, int kind)
{
    return row->commands >> kind & 1;
}

static char *synopsis(const struct weld_option_row *row)
{
    g_autofree char *letter = row->letter ? g_strdup_printf("-%c, ", row->letter) : g_strdup("");
    return g_strdup_printf("%s--%s%s%s", letter, row->name, row->argument ? " " : "",
                           row->argument ? row->argument : "");
}

void weld_print_overview(void)
{
    puts("h5weld " ABOUT ".\n\nusage: h5weld JOB -o OUT [options] INPUT...\n");
    for (int kind = 0; kind < WELD_COMMAND_COUNT; kind++)
        printf("%s  %-8s %s\n", kind == WELD_VERIFY ? "\n" : "", weld_commands[kind].name,
               weld_commands[kind].summary);
    puts("\nAn input is a file or a folder. Under mpiexec or srun, the same command is one MPI "
         "job.\n"
         "`h5weld COMMAND --help` gives a command's options, and `h5weld --version` the versions.");
}

static void print_option(const struct weld_option_row *row)
{
    g_autofree char *form = synopsis(row);
    g_auto(GStrv) words = g_strsplit(row->help, " ", -1);
    int column = printf("  %-*s", HELP_COLUMN - 2, form);
    column = column > HELP_COLUMN ? LINE_WIDTH : column;
    for (char **word = words; *word; word++) {
        if (column + (int)strlen(*word) >= LINE_WIDTH)
            column = printf("\n%*s", HELP_COLUMN, "") - 1;
        column += printf(" %s", *word);
    }
    putchar('\n');
}

void weld_print_help(int kind)
{
    const struct weld_command_row *command = &weld_commands[kind];
    printf("usage: h5weld %s %s\n\n%s\n\nexample: h5weld %s\n\n", command->name, command->arguments,
           command->summary, command->example);
    if (kind == WELD_VERIFY)
        puts("Give it the options that made the output. It exits 1 on a difference, and names "
             "it.\n");
    for (const struct weld_option_row *row = weld_option_rows; row->name; row++)
        if (takes(row, kind))
            print_option(row);
}

static void print_roff(const char *request, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "-", "\\-", 0);
    printf("%s%s\n", request, escaped->str);
}

void weld_print_man_page(void)
{
    puts(".TH H5WELD 1 \"\" \"h5weld " H5WELD_VERSION "\"\n.SH NAME\nh5weld \\- " ABOUT
         "\n.SH SYNOPSIS\n.B h5weld\n.I JOB\n\\-o OUT [options] INPUT...\n"
         ".SH DESCRIPTION\nAn input is a file, or a folder of them. Stored chunks are copied "
         "wherever they line up, and recoded only where they do not. "
         "The output is as it was, or whole. Under mpiexec or srun, the same command is one MPI "
         "job.\n.SH COMMANDS");
    for (const struct weld_command_row *command = weld_commands;
         command < weld_commands + WELD_COMMAND_COUNT; command++) {
        printf(".TP\n\\fB%s\\fR ", command->name);
        print_roff("", command->arguments);
        print_roff("", command->summary);
        print_roff(".br\nExample: h5weld ", command->example);
    }
    puts(".SH OPTIONS");
    for (const struct weld_option_row *row = weld_option_rows; row->name; row++) {
        g_autofree char *form = synopsis(row);
        print_roff(".TP\n.B ", form);
        print_roff("", row->help);
        for (int kind = 0, shown = 0; kind < WELD_COMMAND_COUNT; kind++)
            if (takes(row, kind))
                printf("%s%s", shown++ ? ", " : "For ", weld_commands[kind].name);
        puts(".");
    }
    puts(".SH EXIT STATUS\n.TP\n0\nDone, and on disk.\n.TP\n1\nFailed or refused; the output is as "
         "it was.\n.TP\n2\nWrong usage.\n.TP\n128+N\nEnded by signal N.\n"
         ".SH SIGNALS\nSIGINT, SIGTERM and SIGHUP end a job and leave the output as it was, unless "
         "its commit has begun. "
         "The daemon gives running jobs 20 seconds to finish.\n"
         ".SH FILES\n.TP\n.I ~/.config/h5weld/key\nThe key that a daemon and its clients share.\n"
         ".TP\n.I \\&.OUT.h5weld\\-*\nA job's temporary output and redo log, beside OUT.\n"
         ".SH ENVIRONMENT\n.TP\n.B HDF5_PLUGIN_PATH\nWhere filters are sought when values must be "
         "decoded.");
}

void weld_print_completion(void)
{
    puts("# bash completion for h5weld\n_h5weld()\n{\n    local command=${COMP_WORDS[1]} "
         "word=${COMP_WORDS[COMP_CWORD]} choices=\n"
         "    [[ $command == verify ]] && ((COMP_CWORD > 1)) && command=${COMP_WORDS[2]}\n    case "
         "${COMP_WORDS[COMP_CWORD - 1]} in");
    for (const struct weld_option_row *row = weld_option_rows; row->name; row++)
        if (row->argument && strchr(row->argument, '|')) {
            g_autoptr(GString) choices = g_string_new(row->argument);
            g_string_replace(choices, ":L", ":4", 0);
            g_string_replace(choices, "|PATH", "", 0);
            printf("    --%s) choices='%s' ;;\n", row->name, g_strdelimit(choices->str, "|", ' '));
        }
    fputs("    *h5weld | verify) choices='", stdout);
    for (int kind = 0; kind < WELD_COMMAND_COUNT; kind++)
        printf("%s ", weld_commands[kind].name);
    puts("' ;;\n    esac\n    [[ $word == -* ]] && case $command in");
    for (int kind = 0; kind < WELD_COMMAND_COUNT; kind++) {
        printf("    %s) choices='", weld_commands[kind].name);
        for (const struct weld_option_row *row = weld_option_rows; row->name; row++)
            if (takes(row, kind))
                printf("--%s ", row->name);
        puts("' ;;");
    }
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- "
         "\"$word\")\n}\ncomplete -o default -F _h5weld h5weld");
}
