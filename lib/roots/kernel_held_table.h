/* The hash table behind kernel_held.h. */
#ifndef BESOM_ROOTS_KERNEL_HELD_TABLE_H
#define BESOM_ROOTS_KERNEL_HELD_TABLE_H

#include "roots/kernel_held.h"

struct held {
    uint64_t name; /* with the holder, the key. A counted value is its own name. */
    uintptr_t value;
    uint32_t count; /* 0 in an empty entry; sticks at its maximum */
    uint8_t holder;
    bool flag; /* for the holder's own use */
};

/* Takes the lock on a program's thread, and returns the signal mask for held_table_leave. */
uint64_t held_table_enter(void);
void held_table_leave(uint64_t mask);

/* The rest need the lock. Inserting or deleting moves other entries. */
size_t held_table_count(enum holder holder);
struct held *held_table_find(enum holder holder, uint64_t name);

/* Adds one to the count of that entry, made if need be, and sets its value. NULL without memory. */
struct held *held_table_insert(enum holder holder, uint64_t name, uintptr_t value);
void held_table_delete(struct held *entry);

/* Deletes the holder's entries whose flag is clear. */
void held_table_delete_unflagged(enum holder holder);
void held_table_clear_flags(enum holder holder);

#endif
