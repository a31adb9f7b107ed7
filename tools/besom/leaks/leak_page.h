/* The page of `besom leaks --html`. */
#ifndef BESOM_COMMAND_LEAK_PAGE_H
#define BESOM_COMMAND_LEAK_PAGE_H

#include <jansson.h>

/* `report` is the object that --json writes, so the two cannot disagree. */
void leak_page_write(const char *path, json_t *report);

#endif
