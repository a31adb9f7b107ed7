/* Reading /proc with raw system calls and little stack. */
#ifndef BESOM_OS_PROC_TEXT_H
#define BESOM_OS_PROC_TEXT_H

#include "base/compiler.h"

enum { PROC_PATH_BYTES = 64 };

/* Unlike /proc/self/task, this names the calling thread's process whatever became of main. */
#define TASK_DIRECTORY "/proc/thread-self/../"

/* Fields of a task's stat file, counted from its name, and bits of its flags. */
enum { FLAGS_FIELD = 7, THREADS_FIELD = 18, STAT_BYTES = 512 };
enum { FLAG_EXITING = 0x4, FLAG_IO_WORKER = 0x10, FLAG_USER_WORKER = 0x4000 };

/* Joins a prefix, a decimal number and a suffix, which together must fit. */
void proc_path(char path[PROC_PATH_BYTES], const char *prefix, unsigned number, const char *suffix);

/* Visits the entries of a directory whose names are numbers. False on any error. */
bool proc_visit_numbers(const char *path, void (*visit)(unsigned number, void *context),
                        void *context);

/* Calls `visit` with each line of a file, ended by a zero and cut to a few KiB. False if the file
 * could not be read whole. Unlike the rest, these two need 16 KiB of stack. */
typedef void line_visitor(char *line, void *context);
bool file_visit_lines(const char *path, line_visitor *visit, void *context);
bool descriptor_visit_lines(long file, line_visitor *visit, void *context);

/* The same in the caller's buffer, whose size limits a line's. */
bool file_visit_lines_in(char *buffer, size_t size, const char *path, line_visitor *visit,
                         void *context);

/* Visits the hexadecimal number that follows `label` and blanks in each line of a file. False on
 * any error. */
bool proc_visit_labelled(const char *path, const char *label,
                         void (*visit)(uint64_t value, void *context), void *context);

/* The decimal number after a label that starts a line, or SIZE_MAX. It needs 16 KiB of stack. */
size_t file_read_labelled(const char *path, const char *label);

/* Reads the start of a file as a string. False on any error. */
bool proc_read_start(const char *path, char *text, size_t size);

/* The number that the text starts with, or 0. It moves the text past the digits. */
uint64_t proc_parse_number(const char **text, unsigned base);

/* That field of the text of a stat file, or 0. */
uint64_t proc_stat_field(const char *text, int number);

#endif
