/* What the user can ask for. */
#ifndef HEAP_LAB_COMMANDS_H
#define HEAP_LAB_COMMANDS_H

#include "line.h"

/* Carries out the line's command and prints what happened. If it is bad, the line has a complaint.
 */
void command_run(struct line *line);

void commands_print_help(void);

#endif
