#include "interpose/interpose.h"

#include "base/message.h"
#include "glibc/loaded_object.h"

#include <errno.h>

extern struct interposer __start_besom_interposers[] __attribute__((visibility("hidden")));
extern struct interposer __stop_besom_interposers[] __attribute__((visibility("hidden")));

struct interposer *interposers_begin(void)
{
    return __start_besom_interposers;
}

struct interposer *interposers_end(void)
{
    return __stop_besom_interposers;
}

/* Stands for a function that is newer than this libc. */
static long fail_as_missing(WRAPPER_PARAMETERS, long seventh)
{
    (void)first, (void)second, (void)third, (void)fourth, (void)fifth, (void)sixth, (void)seventh;
    errno = ENOSYS;
    return -1;
}

/* Like dlsym with RTLD_NEXT, except that it is libc's definition if Besom comes after libc. */
static word_function *find_next(const char *name, bool *is_libc)
{
    struct loaded_object object = { 0 };
    bool past_besom = false;
    while (loaded_object_next(&object)) {
        void *address = past_besom || object.is_libc ? loaded_object_address(&object, name) : NULL;
        *is_libc = past_besom && object.is_libc;
        if (address)
            return (word_function *)address;
        past_besom |= object.is_besom;
    }
    if (!object.is_libc)
        message_abort("cannot find %s: the program must be linked to glibc dynamically", name);
    return fail_as_missing;
}

/* The swap prevents this: A finds `next` unset; B sets it, then redirects libc's symbol to our
 * wrapper; A reads that symbol and stores it, and the wrapper calls itself. */
word_function *interposer_resolve(struct interposer *interposer)
{
    bool is_libc = false;
    word_function *found = find_next(interposer->name, &is_libc);
    word_function *present = NULL;
    interposer->next_is_libc = is_libc;
    return atomic_compare_exchange_strong(&interposer->next, &present, found) ? found : present;
}
