#ifndef BESOM_COMMAND_INSPECT_H
#define BESOM_COMMAND_INSPECT_H

#include <limits.h>
#include <stdbool.h>

/* Looks at the file that execvp would run, and warns if Besom cannot replace its malloc. False if
 * the library must stay out of LD_PRELOAD, because loading it would harm the program. */
bool inspect_program(const char *name);

/* Finds the file that would be run: the program or its interpreter. False if there is none, or the
 * library cannot take effect in it. */
bool inspect_resolve(const char *name, char path[PATH_MAX]);

/* Why Besom cannot take effect in it, as "it is statically linked"; or NULL. The caller frees it.
 */
char *inspect_obstacle(const char *name);

#endif
