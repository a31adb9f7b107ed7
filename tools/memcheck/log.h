/* The report in Valgrind's words, which are what CTest and people's scripts search for. */
#ifndef BESOM_MEMCHECK_LOG_H
#define BESOM_MEMCHECK_LOG_H

#include "settings.h"
#include "snapshot/snapshot.h"

/* One process's part. */
struct log {
    struct settings *settings;
    FILE *out;
    uint32_t process;
    uint64_t errors, contexts; /* so far */
};

/* A line, after the process's id, with its text escaped. */
__attribute__((format(printf, 2, 3))) void log_line(const struct log *log, const char *format, ...);

void log_heap_errors(struct log *log, struct snapshot *snapshot);

/* Takes an analysed snapshot. */
void log_leaks(struct log *log, struct snapshot *snapshot);

void log_error_summary(const struct log *log);

#endif
