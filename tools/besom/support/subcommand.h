/* What a subcommand declares, and what it receives. The table of them is in main.c. */
#ifndef BESOM_COMMAND_SUBCOMMAND_H
#define BESOM_COMMAND_SUBCOMMAND_H

#include "base/options.h"

enum { MOST_FLAGS = 12 };

/* An option of one subcommand, as opposed to one of the collector. */
struct flag {
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *meaning;
    char letter; /* of its short form, if it has one */
};

struct words {
    const char **items;
    size_t count;
};

struct arguments {
    const char *flags[MOST_FLAGS];    /* values in the order of the subcommand's flags, or NULL */
    struct words repeats[MOST_FLAGS]; /* every value, where `flags` has only the last */
    struct options options;           /* those that were given, on the line or in the environment */
    char **program;                   /* its name, its arguments and NULL; or NULL if files came */
    struct words files;
};

struct subcommand {
    const char *name;
    const char *summary;
    const char *description; /* for its --help */
    const char *files;       /* what it reads in place of running a program; NULL if nothing */
    size_t file_count;       /* if not 0, it takes just so many operands and never a program */
    bool takes_more;         /* the last of those may be repeated */
    const char *defaults;    /* collector's options that the user's own override, or NULL */
    struct flag flags[MOST_FLAGS];
    int (*run)(const struct arguments *arguments); /* returns the exit status */
};

extern const struct subcommand status_subcommand, control_subcommand;
extern const struct subcommand run_subcommand, audit_subcommand, pauses_subcommand,
    leaks_subcommand, profile_subcommand, snapshot_subcommand, why_subcommand, diff_subcommand,
    view_subcommand;

/* Reads argv, which starts at the subcommand's name, and adds the collector's options among it to
 * BESOM_OPTIONS. Ends the command after --help or a mistake. */
void arguments_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments);

/* The file that an output flag's value names, or NULL for NULL. "-" is standard output. Ends the
 * command if the file cannot be written, or is one of the inputs. */
const char *arguments_output(const char *value, struct words inputs);

/* Adds an entry to BESOM_OPTIONS that overrides those before it. */
void arguments_export(const char *key, const char *value);

/* Sets a path option so that each process writes a file in the directory, named by its id. */
void arguments_export_directory(const char *key, const char *directory);

/* The same with one file there for all. */
void arguments_export_file(const char *key, const char *directory, const char *name);

#endif
