/* Valgrind's command line, as far as it means something to Besom. */
#ifndef BESOM_MEMCHECK_SETTINGS_H
#define BESOM_MEMCHECK_SETTINGS_H

#include "support/subcommand.h"
#include "suppressions/suppressions.h"

enum leak_check { LEAK_CHECK_NO, LEAK_CHECK_SUMMARY, LEAK_CHECK_FULL };

struct settings {
    enum leak_check leak_check;
    unsigned shown_kinds, error_kinds; /* LEAK_ bits */
    size_t callers;                    /* frames in a stack, the allocator's included */
    size_t resolution;                 /* how many of them tell two stacks apart */
    int error_status;                  /* 0 keeps the program's */
    int log_descriptor;
    const char *log_pattern; /* NULL to use the descriptor */
    bool is_quiet, traces_children, silences_forks, frees_runtime, writes_suppressions;
    struct suppressions suppressions;
    struct words ignored; /* the options that mean nothing here */
    char **program;
};

/* Ends the command after --help, --version or a mistake. */
struct settings settings_read(char **argv);

/* The log's name for a process, for the caller to free. */
char *settings_log_path(const struct settings *settings, uint32_t process);

#endif
