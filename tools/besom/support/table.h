/* Tables of formatted text, held as JSON so that the terminal and a page show the same figures.
 * A table is an array of rows, and a row an array of strings. The first row is the heading. */
#ifndef BESOM_COMMAND_TABLE_H
#define BESOM_COMMAND_TABLE_H

#include <jansson.h>
#include <stdio.h>

/* Takes the cells, and a NULL. */
__attribute__((sentinel)) void table_add_row(json_t *table, ...);

/* The first column is set flush left and the others flush right. */
void table_print(json_t *table, FILE *out);

/* The same, with no column wider than it needs to be. */
void table_print_narrow(json_t *table, FILE *out);

#endif
