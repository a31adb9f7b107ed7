/* Prints the file that its libgc came from. */
#include <dlfcn.h>
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    GC_INIT();
    Dl_info library;
    if (!GC_MALLOC(100) || !dladdr(dlsym(RTLD_DEFAULT, "GC_malloc"), &library))
        return 1;
    puts(realpath(library.dli_fname, NULL));
    return 0;
}
