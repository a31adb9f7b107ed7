/* A process and its descendants, and what each says when it is asked. */
#ifndef BESOM_COMMAND_MEMBERS_H
#define BESOM_COMMAND_MEMBERS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct member {
    pid_t id;
    char *name;
    json_t *answer;      /* the last one, as docs/formats.md has it; or NULL */
    char *failure;       /* why there is none, as a sentence about "it"; or NULL */
    bool is_outsider;    /* it has ended, or does not listen */
    bool may_yet_listen; /* nothing was at its address, as while its listener starts */
};

/* The first is the process that was named. */
struct members {
    struct member *items;
    size_t count;
};

/* Finds them and asks each for its status. Ends the command if none answers, unless the caller
 * `is_watching`: then there are none once the process has ended. */
struct members members_survey(pid_t named, bool is_alone, bool is_watching);
void members_free(struct members members);

/* Replaces its answer or its failure. False for a failure. */
bool member_ask(struct member *member, const char *request);

/* Of its statistics. What is missing is 0, false or NULL. */
json_t *member_statistics(const struct member *member);
uint64_t member_number(const struct member *member, const char *key);
bool member_switch(const struct member *member, const char *key);
const char *member_text(const struct member *member, const char *key);

#endif
