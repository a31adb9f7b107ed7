/* Leaks 77 bytes from a function that is inlined into a static one. With -DLIBRARY it is a library;
 * a program that is given libraries loads, calls and unloads each in turn. */
#include <dlfcn.h>
#include <stdlib.h>

#ifndef ENTRY
#define ENTRY entry
#endif

void *volatile sink;

static inline __attribute__((always_inline)) void innermost(void)
{
    sink = malloc(77); /* allocates */
    sink = NULL;
}

static inline __attribute__((always_inline)) void middle(void)
{
    innermost(); /* calls innermost */
}

static __attribute__((noinline)) void hidden(void)
{
    middle(); /* calls middle */
}

__attribute__((noinline)) void ENTRY(void)
{
    hidden(); /* calls hidden */
    sink = NULL;
}

#ifndef LIBRARY
/* The arguments are pairs: a library, and a function in it. */
int main(int count, char **arguments)
{
    if (count == 1)
        ENTRY(); /* calls entry */
    for (int index = 1; index < count; index += 2) {
        void *library = dlopen(arguments[index], RTLD_NOW);
        ((void (*)(void))dlsym(library, arguments[index + 1]))();
        dlclose(library);
    }
    return 0;
}
#endif
