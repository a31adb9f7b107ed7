/* What the user can ask for. */
#ifndef HEAP_LAB_COMMANDS_H
#define HEAP_LAB_COMMANDS_H

#include "line.h"

/* Carries out the line's command and prints what happened. If it is bad, the line has a complaint.
 */
void command_run(struct line *line);

/* The same, but it prints nothing, and refuses the commands that would print or write a file. */
void command_run_for_page(struct line *line);

/* Brings the heap and the settings to where the recording ends. */
void commands_restore(void);

void commands_print_help(void);

#endif
