#include "leaks/guarded_mapping.h"

#include "arch/processor.h"
#include "arch/syscall.h"

#include <sys/mman.h>

/* The page at each end also keeps the kernel from merging it with a stack of the program's, which a
 * walk up the frames could then stray into. */
uintptr_t guarded_mapping_create(size_t size)
{
    size_t whole = size + 2 * (size_t)PAGE_BYTES;
    long start = raw_syscall(SYS_mmap, NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start < 0)
        return 0;
    uintptr_t bottom = (uintptr_t)start + PAGE_BYTES;
    if (raw_syscall(SYS_mprotect, bottom, size, PROT_READ | PROT_WRITE) == 0)
        return bottom;
    raw_syscall(SYS_munmap, start, whole);
    return 0;
}
