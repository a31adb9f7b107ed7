/* Uses a name from a later libgc: a function, or with -DVARIABLE a variable. With -DLIBRARY it is
 * that libgc. */
#include <stdio.h>

extern int GC_later_variable;
int GC_later_function(void);

#ifdef LIBRARY
int GC_later_variable;

int GC_later_function(void)
{
    return 0;
}
#else
int main(void)
{
    puts("started");
    fflush(stdout);
#ifdef VARIABLE
    return GC_later_variable;
#else
    return GC_later_function();
#endif
}
#endif
