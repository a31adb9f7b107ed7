/* The observer under Valgrind, which lets Memcheck see each block and each use after free. */
#ifndef BESOM_LEAKS_MEMCHECK_H
#define BESOM_LEAKS_MEMCHECK_H

void memcheck_observe(void);

#endif
