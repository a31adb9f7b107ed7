/* Three views of a list of trials' results. */
#ifndef DEMO_REPORT_H
#define DEMO_REPORT_H

#include <jansson.h>

void report_print_table(json_t *results);
void report_print_json(json_t *results);
void report_write_page(json_t *results, const char *path);

#endif
