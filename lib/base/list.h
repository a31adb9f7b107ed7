/* A circular, intrusive list. The head is a link of its own, set up by list_init. */
#ifndef BESOM_BASE_LIST_H
#define BESOM_BASE_LIST_H

#include "base/compiler.h"

struct link {
    struct link *next, *previous;
};

#define LIST_ENTRY(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

static inline void list_init(struct link *head)
{
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct link *head)
{
    return head->next == head;
}

static inline void list_push(struct link *head, struct link *link)
{
    *link = (struct link){ head->next, head };
    head->next->previous = link;
    head->next = link;
}

static inline void list_remove(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* Moves every link of `from` to the front of `to`. */
static inline void list_splice(struct link *to, struct link *from)
{
    if (list_is_empty(from))
        return;
    from->previous->next = to->next;
    to->next->previous = from->previous;
    to->next = from->next;
    to->next->previous = to;
    list_init(from);
}

#endif
