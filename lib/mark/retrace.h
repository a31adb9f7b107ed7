/* A second, slow and simple, look at every pointer that marking should have followed. It shares no
 * scanning code with the mark loop, so that it can check it. */
#ifndef BESOM_MARK_RETRACE_H
#define BESOM_MARK_RETRACE_H

#include "heap/block.h"

struct reference {
    const struct block *source; /* NULL for a root */
    uintptr_t slot;             /* the address of the word */
    uintptr_t target;           /* untagged; somewhere in the heap's window */
    uintptr_t tag;              /* the word's other bits */
};

typedef void reference_visitor(const struct reference *reference);

/* If not NULL, it is counted up for each range and each megabyte, to show that the walk goes on. */
extern _Atomic size_t *retrace_progress;

/* In a pause: visits each reference in the roots' memory and in the marked blocks. */
void retrace_marked(reference_visitor *visit);

/* The same, and those whose tag keeps them from counting. */
void retrace_marked_with_any_tag(reference_visitor *visit);

/* Those in the roots' memory alone. False if some could not be read. */
bool retrace_roots(reference_visitor *visit);

/* Those in one block, whose range may have been cut short. */
void retrace_block(const struct block *block, reference_visitor *visit);

/* The same for the dead parts of stacks, whose words a later frame may bring back. */
void retrace_dead_stacks(reference_visitor *visit);

/* Visits those in readable memory, whose words stand for the ones from `origin` on. */
void retrace_memory(struct range memory, uintptr_t origin, bool aligned_only,
                    const struct block *source, reference_visitor *visit);

#endif
