/* A plugin loaded with RTLD_DEEPBIND, and dlsym on a handle, search libc before Besom. They would
 * give Besom's blocks to libc's free. So before the first dlopen, libc's own symbol table is
 * rewritten to give Besom's address for every name that Besom stands in for. */
#include "glibc/loaded_object.h"
#include "interpose/interpose.h"

#include <pthread.h>

/* Besom's versions of these call nothing further, so they can replace libc's whatever else is
 * loaded. Those that Besom does not define are passed over. */
static const char *const allocator_names[] = {
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "free",
    "free_sized",
    "free_aligned_sized",
    "aligned_alloc",
    "memalign",
    "posix_memalign",
    "valloc",
    "pvalloc",
    "malloc_usable_size",
    "malloc_trim",
    "malloc_stats",
    "malloc_info",
    "mallinfo",
    "mallinfo2",
    "mallopt",
    "__libc_malloc",
    "__libc_calloc",
    "__libc_realloc",
    "__libc_free",
    "__libc_memalign",
    "__libc_valloc",
    "__libc_pvalloc",
};

static void redirect_allocator(const struct loaded_object *besom, const struct loaded_object *libc)
{
    for (size_t index = 0; index < COUNT_OF(allocator_names); index++) {
        void *ours = loaded_object_address(besom, allocator_names[index]);
        if (ours)
            loaded_object_redirect(libc, allocator_names[index], (uintptr_t)ours);
    }
}

/* A name that another library wraps after Besom is left alone: that library will look for libc's
 * function, and would find the one that has just called it. */
static void redirect_interposers(const struct loaded_object *libc)
{
    for (struct interposer *each = interposers_begin(); each < interposers_end(); each++) {
        interposer_next(each);
        if (each->next_is_libc)
            loaded_object_redirect(libc, each->name, (uintptr_t)each->wrapper);
    }
}

static void redirect_libc(void)
{
    struct loaded_object besom;
    struct loaded_object libc;
    if (!loaded_object_find_besom_as_malloc(&besom) || !loaded_object_find_libc(&libc))
        return;
    struct range table = loaded_object_symbol_table(&libc);
    if (!loaded_object_set_writable(&libc, table, true))
        return;
    redirect_allocator(&besom, &libc);
    redirect_interposers(&libc);
    loaded_object_set_writable(&libc, table, false);
}

/* The real function is reached by a jump, because its return address selects the search path. */
static word_function *before_loading(struct interposer *interposer, const long *arguments)
{
    static pthread_once_t redirected = PTHREAD_ONCE_INIT;
    (void)arguments;
    pthread_once(&redirected, redirect_libc);
    return interposer_next(interposer);
}

INTERPOSE_BY_JUMP(dlopen, before_loading);
INTERPOSE_BY_JUMP(dlmopen, before_loading);
