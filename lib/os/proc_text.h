/* Reading /proc with raw system calls and little stack. */
#ifndef BESOM_OS_PROC_TEXT_H
#define BESOM_OS_PROC_TEXT_H

#include "base/compiler.h"

enum { PROC_PATH_BYTES = 64 };

/* Joins a prefix, a decimal number and a suffix, which together must fit. */
void proc_path(char path[PROC_PATH_BYTES], const char *prefix, unsigned number, const char *suffix);

/* Visits the entries of a directory whose names are numbers. False on any error. */
bool proc_visit_numbers(const char *path, void (*visit)(unsigned number, void *context),
                        void *context);

/* Visits each hexadecimal number that follows `label` and blanks in a file. The label's first
 * character must not recur in it. False on any error. */
bool proc_visit_labelled(const char *path, const char *label,
                         void (*visit)(uint64_t value, void *context), void *context);

/* Reads the start of a file as a string. False on any error. */
bool proc_read_start(const char *path, char *text, size_t size);

/* The decimal number that the text starts with, or 0. */
uint64_t proc_parse_decimal(const char *text);

#endif
