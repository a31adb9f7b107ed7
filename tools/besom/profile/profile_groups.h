/* The entries of a list in the text. Recursion alone can spread one call over thousands of stacks,
 * so those that read the same as far as they are shown are one entry. */
#ifndef BESOM_COMMAND_PROFILE_GROUPS_H
#define BESOM_COMMAND_PROFILE_GROUPS_H

#include "profile/profile_output.h"

struct site_group {
    const struct call_stack *stack; /* of one of its sites */
    size_t depth;                   /* frames to show */
    bool is_cut;                    /* some stack goes on beyond those */
    const char *kind;
    size_t paths;
    struct figures figures;
};

struct site_groups {
    struct site_group *items; /* the caller frees them */
    size_t count;
};

/* Those that have any of the figure, with most first. */
struct site_groups site_groups_find(const struct profile_view *view, enum figure figure);

#endif
