/* The record of one annotated block, for the files that implement annotations. The caller holds
 * annotations_lock. */
#ifndef BESOM_COLLECT_ANNOTATION_RECORD_H
#define BESOM_COLLECT_ANNOTATION_RECORD_H

#include "base/list.h"
#include "collect/annotations.h"

struct annotation {
    uintptr_t block;
    size_t pins;
    struct finalizer finalizer; /* to run once the block is unreachable */
    struct finalizer due;       /* waiting to be run */
    struct link link;           /* in one of the lists of annotations.c */
    struct link weaks;          /* the weak references to this block */
    struct link weak_link;      /* if this block is a weak reference: its place in that list */
    struct link links_to;       /* the disappearing links that watch this block */
    struct link links_in;       /* and those that lie in it */
};

/* Finds or creates it, and has the next collection look at it. NULL if there is no memory. */
struct annotation *annotation_open(uintptr_t block);

/* Destroys it if it no longer says anything. */
void annotation_close(struct annotation *annotation);

/* Clears the links to the block, or only those that are not long. */
void annotation_clear_links(struct annotation *annotation, bool long_too);

/* Forgets the links that lie in the block, without writing to them. */
void annotation_drop_links(struct annotation *annotation);

#endif
