/* The programs and libraries that addresses of code lie in, remembered after they are unloaded.
 * They are numbered from 1, and never move. Changing them needs LOCK_SITES. */
#ifndef BESOM_LEAKS_MODULES_H
#define BESOM_LEAKS_MODULES_H

#include "base/snapshot_format.h"

enum { MODULES_MOST = UINT16_MAX };

struct module {
    struct snapshot_module description;
    size_t tls_bytes;
    const char *loader_name; /* what it was asked for by; empty for the main program */
    char path[];             /* the kernel's name for its file, or without /proc the loader's */
};

uint32_t modules_count(void);
const struct module *module_at(uint32_t number);

/* The number of the module that is now at the address, which is added if it is new; or 0. It takes
 * none of the loader's locks. */
uint32_t modules_find(uintptr_t address);

/* Reserves the addresses of each module that has been unloaded. What is cached about its code, here
 * and in libunwind, would be wrong for another's in the same place. */
void modules_fence_unloaded(void);

/* How often another thread has been quicker than that. */
unsigned modules_replacements(void);

#endif
