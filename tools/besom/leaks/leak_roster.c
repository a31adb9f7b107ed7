#include "leaks/leak_roster.h"

#include "support/support.h"

#include <search.h>
#include <stdlib.h>

static int compare_started(const void *left, const void *right)
{
    const struct member *first = left;
    const struct member *second = right;
    return first->id != second->id ? COMPARE(first->id, second->id)
                                   : COMPARE(first->started, second->started);
}

/* Serials repeat in other namespaces, and after an exec. */
static int compare_announced(const void *left, const void *right)
{
    const struct member *first = left;
    const struct member *second = right;
    return first->serial != second->serial ? COMPARE(first->serial, second->serial)
                                           : COMPARE(first->sender_started, second->sender_started);
}

struct member *roster_find(struct roster *roster, uint32_t id, uint64_t started)
{
    struct member **found =
        tfind(&(struct member){ .id = id, .started = started }, &roster->started, compare_started);
    return found ? *found : NULL;
}

static struct member *find_announcement(struct roster *roster, const struct pipe_header *header)
{
    struct member wanted = { .serial = header->serial, .sender_started = header->started };
    struct member **found = tfind(&wanted, &roster->announced, compare_announced);
    return found ? *found : NULL;
}

static struct member *add(struct roster *roster, struct member description)
{
    struct member *member = must_have(malloc(sizeof *member));
    *member = description;
    ARRAY_APPEND(roster, member);
    return member;
}

/* The text that follows so many others in a message. */
static char *text_in(const struct pipe_header *header, const char *body, int skipped)
{
    size_t start = 0;
    for (; skipped > 0; skipped--)
        start = size_min(start + strnlen(body + start, header->size - start) + 1, header->size);
    return must_have(strndup(body + start, header->size - start));
}

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

static void take_start(struct roster *roster, const struct pipe_header *header, const char *body)
{
    struct member *member =
        add(roster, (struct member){ .id = header->sender,
                                     .parent = header->subject,
                                     .started = header->started,
                                     .program = text_in(header, body, 0),
                                     .is_forked = header->type == PIPE_FORKED });
    must_have(tsearch(member, &roster->started, compare_started));
}

/* Its first message was lost, as when it had no descriptor to spare. */
static struct member *add_stranger(struct roster *roster, const struct pipe_header *header)
{
    struct pipe_header start = { PIPE_STARTED, .sender = header->sender,
                                 .started = header->started };
    take_start(roster, &start, "");
    return roster->items[roster->count - 1];
}

static void take_announcement(struct roster *roster, const struct pipe_header *header,
                              const char *body, struct member *sender)
{
    struct member *member = add(roster, (struct member){ .id = header->subject,
                                                         .parent = header->sender,
                                                         .serial = header->serial,
                                                         .sender_started = header->started,
                                                         .program = text_in(header, body, 0),
                                                         .excuse = text_in(header, body, 1) });
    must_have(tsearch(member, &roster->announced, compare_announced));
    if (header->type == PIPE_REPLACING && sender)
        sender->successor = member;
}

static void take_about_announcement(struct member *announcement, const struct pipe_header *header)
{
    if (announcement && header->type == PIPE_SPAWNED)
        announcement->id = header->subject;
    else if (announcement)
        announcement->is_retracted = true;
}

static void take_from(struct member *sender, const struct pipe_header *header, const char *body)
{
    if (header->type == PIPE_EXCUSE) {
        replace(&sender->excuse, text_in(header, body, 0));
    } else if (header->type == PIPE_BLIND) {
        replace(&sender->blindness, text_in(header, body, 0));
    } else if (header->type == PIPE_SNAPSHOT_PART) {
        parcels_extend(&sender->arriving, header->serial, body, header->size);
    } else if (header->type == PIPE_ERRORS_END) {
        ARRAY_APPEND(&sender->errors, parcels_finish(&sender->arriving, header->serial));
    } else if (sender->is_settled) {
        parcels_free(&sender->errors);
        ARRAY_APPEND(&sender->errors, parcels_finish(&sender->arriving, header->serial));
    } else {
        parcel_free(&sender->last);
        sender->last = parcels_finish(&sender->arriving, header->serial);
    }
}

static void take_check(struct roster *roster, struct member *sender,
                       const struct pipe_header *header)
{
    struct parcel check = parcels_finish(&sender->arriving, header->serial);
    if (!leak_judge_answer(&roster->judge, header, parcel_open(&check))) {
        parcel_free(&check);
        return;
    }
    parcel_free(&sender->last);
    sender->last = check;
    sender->is_settled = true;
}

bool roster_take(struct roster *roster, const struct pipe_header *header, const char *body)
{
    if (!header->type || header->type >= PIPE_MESSAGE_TYPES ||
        (header->type == PIPE_CHECK_END && !roster->judge.report))
        return false;
    struct member *sender = roster_find(roster, header->sender, header->started);
    if (header->type == PIPE_STARTED || header->type == PIPE_FORKED)
        take_start(roster, header, body);
    else if (header->type == PIPE_REPLACING || header->type == PIPE_SPAWNING)
        take_announcement(roster, header, body, sender);
    else if (header->type == PIPE_SPAWNED || header->type == PIPE_RETRACTED)
        take_about_announcement(find_announcement(roster, header), header);
    else if (header->type == PIPE_CHECK_END)
        take_check(roster, sender ? sender : add_stranger(roster, header), header);
    else
        take_from(sender ? sender : add_stranger(roster, header), header, body);
    return true;
}

typedef bool likeness(const struct member *announcement, const struct member *program);

static bool has_its_id(const struct member *announcement, const struct member *program)
{
    return program->id == announcement->id;
}

/* system and popen do not say which process they start. */
static bool has_its_parent(const struct member *announcement, const struct member *program)
{
    return !announcement->id && program->parent == announcement->parent;
}

/* A child in a new namespace has another id there, and no parent. An orphan has another parent. */
static bool may_be_estranged(const struct member *announcement, const struct member *program)
{
    return !announcement->id || (!program->parent && announcement->id != announcement->parent);
}

static void link_to_first_like(struct roster *roster, struct member *announcement, size_t from,
                               likeness *is_like)
{
    for (size_t index = from; index < roster->count && !announcement->successor; index++) {
        struct member *program = roster->items[index];
        if (program->started && !program->is_forked && !program->is_expected &&
            is_like(announcement, program)) {
            announcement->successor = program;
            program->is_expected = true;
        }
    }
}

static bool was_replaced(const struct member *member)
{
    return member->successor && !member->successor->is_retracted;
}

/* Each program answers for one announcement, so a wrong guess can misname a gap but not hide it. */
struct member *roster_settle(struct roster *roster, pid_t first, const char *program)
{
    static likeness *const surest_first[] = { has_its_id, has_its_parent, may_be_estranged };
    struct member *member = add(
        roster, (struct member){ .id = (uint32_t)first, .program = must_have(strdup(program)) });
    link_to_first_like(roster, member, 0, has_its_id);
    for (size_t pass = 0; pass < COUNT_OF(surest_first); pass++)
        for (size_t index = 0; index < roster->count; index++)
            if (!roster->items[index]->started && !roster->items[index]->is_retracted)
                link_to_first_like(roster, roster->items[index], index, surest_first[pass]);
    while (was_replaced(member))
        member = member->successor;
    return member;
}

bool member_is_last(const struct member *member)
{
    return !member->is_retracted && !was_replaced(member);
}

static void keep(void *member)
{
    (void)member;
}

void roster_free(struct roster *roster)
{
    tdestroy(roster->started, keep);
    tdestroy(roster->announced, keep);
    for (size_t index = 0; index < roster->count; index++) {
        struct member *member = roster->items[index];
        free(member->program);
        free(member->excuse);
        free(member->blindness);
        parcel_free(&member->last);
        parcels_free(&member->errors);
        parcels_free(&member->arriving);
        free(member);
    }
    free(roster->items);
    free(roster->judge.pipe_path);
}
