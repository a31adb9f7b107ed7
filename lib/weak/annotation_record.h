/* The record of one annotated block, for the files that implement annotations. The caller holds
 * LOCK_ANNOTATIONS. */
#ifndef BESOM_WEAK_ANNOTATION_RECORD_H
#define BESOM_WEAK_ANNOTATION_RECORD_H

#include "base/list.h"
#include "weak/annotations.h"

struct annotation {
    uintptr_t block;
    size_t pins;
    struct finalizer finalizer; /* to run once the block is unreachable */
    struct finalizer due;       /* waiting to be run */
    struct link link;           /* in one of the lists below */
    struct link weaks;          /* the weak references to this block */
    struct link weak_link;      /* if this block is a weak reference: its place in that list */
    struct link links_to;       /* the disappearing links that watch this block */
    struct link links_in;       /* and those that lie in it */
};

extern struct annotation_lists {
    /* Those changed since the last collection. The rest speak only of old blocks, so a young
     * collection passes over them. */
    struct link recent, settled;
    struct link due[2];    /* native, then libgc's */
    bool due_have_changed; /* one has a new finalizer, whose data may be young */
} annotations;

static inline struct annotation *annotation_at(struct link *link)
{
    return LIST_ENTRY(link, struct annotation, link);
}

static inline void annotation_move_to(struct annotation *annotation, struct link *list)
{
    list_remove(&annotation->link);
    list_push(list, &annotation->link);
}

static inline void annotations_publish_queue(void)
{
    annotation_signals.libgc_finalizers_are_due = !list_is_empty(&annotations.due[true]);
}

/* Makes free take the path that calls annotations_forget. */
void annotations_flag_block(uintptr_t block);

/* Finds or creates it, and has the next collection look at it. NULL if there is no memory. */
struct annotation *annotation_open(uintptr_t block);

/* Destroys it if it no longer says anything. */
void annotation_close(struct annotation *annotation);

void annotation_destroy(struct annotation *annotation);
void annotation_clear_weaks(struct annotation *annotation);
void annotations_dirty_open_writes(void);

/* Clears the links to the block, or only those that are not long. */
void annotation_clear_links(struct annotation *annotation, bool long_too);

/* The links to a block that is being freed wait for the next collection, as libgc's do: until then
 * the program may reuse their words, and unregister them afterwards. */
void annotation_defer_links(struct annotation *annotation);
void annotations_clear_deferred_links(void);

/* Forgets the links that lie in the block, without writing to them. */
void annotation_drop_links(struct annotation *annotation);

#endif
