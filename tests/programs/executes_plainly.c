/* Runs its arguments with nothing preloaded. Linked statically, it is a way out from Besom. */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    unsetenv("LD_PRELOAD");
    return argc > 1 ? execvp(argv[1], argv + 1) : 2;
}
