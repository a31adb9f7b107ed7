/* The files of /proc that every pause reads. A process that leaves /proc behind keeps them open.
 * None is a directory, which would be a way out of a jail. */
#ifndef BESOM_OS_OWN_FILES_H
#define BESOM_OS_OWN_FILES_H

#include "base/compiler.h"

enum own_file { OWN_MAPS, OWN_STAT, OWN_FILE_COUNT };

/* Around a call that may put /proc out of reach. Any thread may call them. */
void own_files_keep(void);
void own_files_drop_if_reachable(void);

/* The kept descriptor, or -1. */
long own_file_kept(enum own_file file);

#endif
