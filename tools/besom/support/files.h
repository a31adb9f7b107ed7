/* The files that the command reads and writes. Any failure ends it with a message. */
#ifndef BESOM_COMMAND_FILES_H
#define BESOM_COMMAND_FILES_H

#include <stdbool.h>
#include <stdio.h>

#define STANDARD_OUTPUT "/dev/stdout"

struct file_contents {
    char *bytes; /* the caller frees them */
    size_t size;
};

/* Reads a whole file or pipe of at most 2 GiB. */
struct file_contents file_read(const char *path);

/* The file takes its name only in file_close, so a failure leaves the old one whole. That holds
 * for one file at a time. */
FILE *file_create(const char *path);
void file_close(FILE *file, const char *path);
void file_write_private(const char *path, struct file_contents contents);
void file_copy(const char *from, const char *to);

/* Lets the command refuse a mistyped output path before a long run, not after it. */
void file_require_writable(const char *path);
void file_require_distinct(const char *output, const char *input);

/* False for NULL. */
bool file_is_standard_output(const char *path);

/* A directory that only this user can enter, made on first use and removed at exit. */
const char *scratch_directory(void);
void scratch_remove(void);

/* From now on, a signal that ends the command removes its temporary files first. */
void files_clean_up_on_signals(void);

#endif
