#include "os/address_space.h"

#include "arch/processor.h"
#include "arch/syscall.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* The first stack lies near the end, unless the kernel offers more only to those who ask. */
bool address_space_reaches(uintptr_t end)
{
    if (end <= (uintptr_t)1 << ADDRESS_BITS_LEAST || end <= getauxval(AT_RANDOM))
        return true;
    long page = raw_syscall(SYS_mmap, end - PAGE_BYTES, PAGE_BYTES, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (page > 0)
        raw_syscall(SYS_munmap, page, PAGE_BYTES);
    return page == -EEXIST || (uintptr_t)page == end - PAGE_BYTES;
}

/* x86-64 keeps the last page for itself. */
uintptr_t address_space_end(void)
{
    unsigned bits = ADDRESS_BITS_MOST;
    while (!address_space_reaches((uintptr_t)1 << bits) && getauxval(AT_RANDOM) >> (bits - 1) == 0)
        bits--;
    return ((uintptr_t)1 << bits) - (ADDRESS_BITS_MOST == ADDRESS_BITS_LEAST ? PAGE_BYTES : 0);
}
