/* Uses a part of libgc that Besom's lacks: a function, or with -DVARIABLE a variable. */
#include <gc.h>
#include <gc/gc_mark.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

int main(void)
{
    puts("started");
    fflush(stdout);
    GC_INIT();
#ifdef VARIABLE
    return GC_find_leak;
#else
    return GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1) == 0;
#endif
}
