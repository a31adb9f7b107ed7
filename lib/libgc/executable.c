/* Executable objects. Besom's heap is not executable, so each span or large block is made so as it
 * is handed to the program. */
#include "arch/syscall.h"
#include "heap/span.h"
#include "libgc/layer.h"

#include <sys/mman.h>
#include <unistd.h>

static bool is_wanted; /* set before the start */

void GC_set_pages_executable(int value)
{
    STORE_RELAXED(is_wanted, value != 0);
}

int GC_get_pages_executable(void)
{
    return LOAD_RELAXED(is_wanted);
}

/* The rest of a small object's run lies in the same span. */
void executable_prepare(void *object)
{
    struct block_facts facts = bridge.describe(object);
    size_t unit = facts.is_large ? (size_t)getpagesize() : SPAN_BYTES;
    uintptr_t start = align_down(facts.start, unit);
    if (raw_syscall(SYS_mprotect, start, align_up(facts.start + facts.size, unit) - start,
                    PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        abort_program("GC_set_pages_executable: the system refuses executable memory");
}
