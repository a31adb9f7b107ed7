/* The kernel's name for a mapped file. Unlike the name that the file was asked for by, it does not
 * depend on a working directory, or on links that may have changed since. */
#ifndef BESOM_OS_MAPPED_FILE_H
#define BESOM_OS_MAPPED_FILE_H

#include "base/compiler.h"

/* The path of the file that is mapped at the start of these pages, until the next call; or NULL if
 * there is none, or no /proc. That of a removed file ends in MAPPED_FILE_REMOVED. It is quick if
 * the pages are exactly one mapping. One caller at a time, which needs little stack. */
char *mapped_file_path(struct range pages);

#define MAPPED_FILE_REMOVED " (deleted)"

#endif
