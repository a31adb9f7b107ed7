/* Allocation stacks as pages store them, which tools/viewer/stack.js reads. */
#ifndef BESOM_COMMAND_PAGE_STACKS_H
#define BESOM_COMMAND_PAGE_STACKS_H

#include <jansson.h>

/* Stacks have most of their frames in common. This lists each frame once, under the key "frames",
 * and replaces the array at `key` with a copy in which each item's "stack" is places in that list.
 */
void page_share_frames(json_t *data, const char *key);

#endif
