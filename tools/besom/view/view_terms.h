/* What the page's filter must find in a group, though the page has only one of its stacks. */
#ifndef BESOM_COMMAND_VIEW_TERMS_H
#define BESOM_COMMAND_VIEW_TERMS_H

#include "view/view_groups.h"

/* Each text once. Starts as two empty containers. */
struct terms {
    json_t *texts;  /* an array */
    json_t *places; /* an object: where each text is in `texts` */
};

/* The places in `terms` of the functions, files and allocators of all of the group's stacks, or of
 * the names of all of its roots. None if one stack or name says it all. */
json_t *terms_of_group(struct terms *terms, struct snapshot *snapshot, const struct group *group);

#endif
