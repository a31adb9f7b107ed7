/* Prints the files that serve GC_malloc and malloc, then runs its arguments as a command. */
#include <dlfcn.h>
#include <gc.h>
#include <stdio.h>
#include <unistd.h>

static void print_file_of(const char *name)
{
    Dl_info found = { 0 };
    dladdr(dlsym(RTLD_DEFAULT, name), &found);
    puts(found.dli_fname);
}

int main(int count, char **arguments)
{
    GC_INIT();
    GC_gcollect();
    print_file_of("GC_malloc");
    print_file_of("malloc");
    fflush(stdout);
    return count > 1 ? execvp(arguments[1], arguments + 1) : 0;
}
