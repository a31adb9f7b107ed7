/* libgc's disappearing links: words of the program's that are cleared when a block dies. A short
 * one is cleared before the block's finalizer is due, a long one only when the block is reclaimed.
 * One word can be registered as both. */
#ifndef BESOM_WEAK_DISAPPEARING_LINKS_H
#define BESOM_WEAK_DISAPPEARING_LINKS_H

#include "base/compiler.h"

struct link_place {
    void **word;
    uintptr_t holder; /* the block that the word lies in, or 0 */
};

/* Each returns 0 or an error number: EEXIST, ENOENT or ENOMEM. */

/* A `target` of 0 never dies. A link that exists is given the new target. */
int disappearing_link_add(struct link_place place, uintptr_t target, bool is_long);
int disappearing_link_move(void **word, struct link_place place, bool is_long);
int disappearing_link_remove(void **word, bool is_long);

/* In a pause. */
bool disappearing_links_exist(void);

#endif
