/* See valgrind.h. */
#ifndef BESOM_STAND_IN_MEMCHECK_H
#define BESOM_STAND_IN_MEMCHECK_H

#include <valgrind/valgrind.h>

#define VALGRIND_MAKE_MEM_NOACCESS(start, size) (void)0

#endif
