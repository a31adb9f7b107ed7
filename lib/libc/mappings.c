/* Calls that change the process's memory, or the limits on it. */
#include "libc/handlers.h"

#include "libc/readable.h"
#include "roots/kernel_held.h"
#include "runtime/hooks.h"

#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* For calls whose first two arguments are an address and a size. */
long handle_page_change(struct call *call)
{
    runtime_before_page_change(call_pointer(call, 0), call_size(call, 1));
    long result = call_directly(call);
    readable_pages_forget();
    return result;
}

long handle_mmap(struct call *call)
{
    return call_int(call, 3) & MAP_FIXED ? handle_page_change(call) : call_directly(call);
}

long handle_mremap(struct call *call)
{
    if (call_int(call, 3) & MREMAP_FIXED)
        runtime_before_page_change(call_pointer(call, 4), call_size(call, 2));
    return handle_page_change(call);
}

long handle_madvise(struct call *call)
{
    int advice = call_int(call, 2);
    if (advice == MADV_GUARD_INSTALL || advice == MADV_DONTFORK || advice == MADV_WIPEONFORK)
        return handle_page_change(call);
    return call_directly(call);
}

static long set_limit(struct call *call, int resource, const struct rlimit *limit)
{
    if ((resource == RLIMIT_AS || resource == RLIMIT_DATA) && limit &&
        (!kernel_held_is_recording() || !memory_is_readable(limit, sizeof *limit) ||
         limit->rlim_cur != RLIM_INFINITY))
        runtime_before_address_limit();
    return call_directly(call);
}

long handle_setrlimit(struct call *call)
{
    return set_limit(call, call_int(call, 0), call_pointer(call, 1));
}

long handle_prlimit(struct call *call)
{
    return set_limit(call, call_int(call, 1), call_pointer(call, 2));
}

long handle_mlockall(struct call *call)
{
    runtime_before_address_limit();
    return call_directly(call);
}

INTERPOSE(mprotect, handle_page_change);
INTERPOSE(pkey_mprotect, handle_page_change);
INTERPOSE(munmap, handle_page_change);
INTERPOSE(mmap, handle_mmap);
INTERPOSE(mmap64, handle_mmap);
INTERPOSE(mremap, handle_mremap);
INTERPOSE(madvise, handle_madvise);
INTERPOSE(setrlimit, handle_setrlimit);
INTERPOSE(setrlimit64, handle_setrlimit);
INTERPOSE(prlimit, handle_prlimit);
INTERPOSE(prlimit64, handle_prlimit);
INTERPOSE(mlockall, handle_mlockall);
