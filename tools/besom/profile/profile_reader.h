/* Reading the file that lib/base/profile_format.h describes. */
#ifndef BESOM_COMMAND_PROFILE_READER_H
#define BESOM_COMMAND_PROFILE_READER_H

#include "profile/profile_report.h"

bool profile_is_one(const void *bytes, size_t size);

/* Adds a profile to the report, unless `only` names another process. Returns NULL, or else adds
 * nothing and returns a phrase for the caller to free, which follows the file's name. */
char *profile_read(struct profile_report *report, const void *bytes, size_t size, const char *only);

/* Whether `only` is NULL, or the process's id, or its program with or without the directory. */
bool profile_is_chosen(const char *only, const char *program, uint32_t id);

#endif
