/* libgc's disappearing links: words of the program's that are cleared when a block dies. A short
 * one is cleared before the block's finalizer is due, a long one only when the block is reclaimed.
 * One word can be registered as both. A link goes with the block that it lies in. */
#ifndef BESOM_WEAK_DISAPPEARING_LINKS_H
#define BESOM_WEAK_DISAPPEARING_LINKS_H

#include "weak/annotations.h"

/* These three take the lock, and return 0 or an error number: EEXIST, ENOENT or ENOMEM. */

/* A `target` of 0 never dies. A link that exists is given the new target. */
int disappearing_link_add(void **word, uintptr_t target, bool is_long);
int disappearing_link_move(void **word, void **destination, bool is_long);
int disappearing_link_remove(void **word, bool is_long);

/* A quick hint, without the lock. */
size_t disappearing_links_count(bool is_long);

static inline bool disappearing_links_exist(void)
{
    return disappearing_links_count(false) || disappearing_links_count(true);
}

/* The rest need LOCK_ANNOTATIONS. */

/* Forgets the links that lie in a block, without writing to them. */
void disappearing_links_forget(struct range block);

void disappearing_links_visit(registration_visitor *visit);

/* See registry.h. */
void disappearing_links_unsettle(void);
void disappearing_links_start_pass(void);
bool disappearing_links_settle_some(size_t most);

/* In the pause that ends marking: marks every target; clears the links of one sort to unmarked
 * blocks; and at last forgets those that lie in unmarked blocks. */
void disappearing_links_spare(struct marker *marker);
void disappearing_links_clear(bool is_long);
void disappearing_links_conclude(void);

#endif
