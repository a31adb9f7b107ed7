/* A preloaded library like fakeroot or faketime: it wraps some of the calls that Besom does, looks
 * the real ones up late, and allocates on the way. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    ssize_t (*next)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
    free(malloc(1 << 20));
    if (descriptor == STDOUT_FILENO && next(descriptor, "wrapped ", 8) != 8)
        return -1;
    return next(descriptor, bytes, size);
}
