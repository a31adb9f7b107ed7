#include "weak/disappearing_links.h"

#include "os/address_map.h"
#include "os/metadata.h"
#include "weak/annotation_record.h"

#include <errno.h>

struct disappearing_link {
    void **word;
    bool is_long;
    struct annotation *target, *holder; /* either may be NULL */
    struct link of_target, of_holder;
};

static struct address_map by_word[2]; /* short, then long; guarded by LOCK_ANNOTATIONS */

/* The target of the links whose block has been freed. It is in no list, and its pin keeps it. */
static struct annotation freed = { .pins = 1, .links_to = { &freed.links_to, &freed.links_to } };

static struct disappearing_link *find(void **word, bool is_long)
{
    uintptr_t *value = word ? address_map_find(&by_word[is_long], (uintptr_t)word) : NULL;
    return value ? (struct disappearing_link *)*value : NULL;
}

/* Annotations that this leaves empty stay, because a collection may be walking their list. */
static void destroy(struct disappearing_link *link)
{
    list_remove(&link->of_target);
    list_remove(&link->of_holder);
    metadata_free(link, sizeof *link);
}

static void forget(struct disappearing_link *link)
{
    address_map_remove(&by_word[link->is_long], (uintptr_t)link->word);
    destroy(link);
}

static void close_both(struct annotation *target, struct annotation *holder)
{
    if (target)
        annotation_close(target);
    if (holder && holder != target)
        annotation_close(holder);
}

static void destroy_and_close(struct disappearing_link *link)
{
    struct annotation *target = link->target;
    struct annotation *holder = link->holder;
    destroy(link);
    close_both(target, holder);
}

static void join(struct link *list, struct link *member)
{
    if (list)
        list_push(list, member);
    else
        list_init(member);
}

/* It takes the place in the map of any link at that word. */
static bool create(struct link_place place, struct annotation *target, bool is_long)
{
    struct annotation *holder = place.holder ? annotation_open(place.holder) : NULL;
    struct disappearing_link *link = metadata_allocate(sizeof *link);
    if (!link || (place.holder && !holder) ||
        !address_map_put(&by_word[is_long], (uintptr_t)place.word, (uintptr_t)link)) {
        if (link)
            metadata_free(link, sizeof *link);
        close_both(target, holder);
        return false;
    }
    *link = (struct disappearing_link){
        .word = place.word, .is_long = is_long, .target = target, .holder = holder
    };
    join(target ? &target->links_to : NULL, &link->of_target);
    join(holder ? &holder->links_in : NULL, &link->of_holder);
    return true;
}

int disappearing_link_add(struct link_place place, uintptr_t target, bool is_long)
{
    lock_take(LOCK_ANNOTATIONS);
    struct disappearing_link *old = find(place.word, is_long);
    struct annotation *opened = target ? annotation_open(target) : NULL;
    int error = (target && !opened) || !create(place, opened, is_long) ? ENOMEM : old ? EEXIST : 0;
    if (error == EEXIST)
        destroy_and_close(old);
    lock_give(LOCK_ANNOTATIONS);
    return error;
}

static void remove_link(struct disappearing_link *link)
{
    address_map_remove(&by_word[link->is_long], (uintptr_t)link->word);
    destroy_and_close(link);
}

static int move(struct disappearing_link *link, struct link_place place)
{
    if (place.word == link->word)
        return 0;
    if (find(place.word, link->is_long))
        return EEXIST;
    if (!create(place, link->target, link->is_long))
        return ENOMEM;
    remove_link(link);
    return 0;
}

int disappearing_link_move(void **word, struct link_place place, bool is_long)
{
    lock_take(LOCK_ANNOTATIONS);
    struct disappearing_link *link = find(word, is_long);
    int error = link ? move(link, place) : ENOENT;
    lock_give(LOCK_ANNOTATIONS);
    return error;
}

int disappearing_link_remove(void **word, bool is_long)
{
    lock_take(LOCK_ANNOTATIONS);
    struct disappearing_link *link = find(word, is_long);
    if (link)
        remove_link(link);
    lock_give(LOCK_ANNOTATIONS);
    return link ? 0 : ENOENT;
}

bool disappearing_links_exist(void)
{
    return by_word[false].count || by_word[true].count;
}

void annotation_clear_links(struct annotation *annotation, bool long_too)
{
    for (struct link *at = annotation->links_to.next, *next; at != &annotation->links_to;
         at = next) {
        struct disappearing_link *link = LIST_ENTRY(at, struct disappearing_link, of_target);
        next = at->next;
        if (long_too || !link->is_long) {
            STORE_RELAXED(*link->word, NULL);
            forget(link);
        }
    }
}

void annotation_drop_links(struct annotation *annotation)
{
    while (!list_is_empty(&annotation->links_in))
        forget(LIST_ENTRY(annotation->links_in.next, struct disappearing_link, of_holder));
}

void annotation_defer_links(struct annotation *annotation)
{
    for (struct link *at = annotation->links_to.next; at != &annotation->links_to; at = at->next)
        LIST_ENTRY(at, struct disappearing_link, of_target)->target = &freed;
    list_splice(&freed.links_to, &annotation->links_to);
}

void annotations_clear_deferred_links(void)
{
    annotation_clear_links(&freed, true);
}
