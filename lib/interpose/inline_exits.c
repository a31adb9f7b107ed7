/* While leaks are hunted, redirects the exits that the program makes without libc: see
 * arch/inline_exit.h. Where that fails, the command names the process as one that was not checked.
 */
#include "arch/inline_exit.h"
#include "arch/processor.h"
#include "arch/syscall.h"
#include "base/options.h"
#include "interpose/handlers.h"
#include "leaks/final_snapshot.h"
#include "leaks/recording.h"
#include "os/readiness.h"
#include "os/unwind.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define SEARCH_STEP (32 * MIB)

void inline_exit_reached(uint64_t call, uintptr_t spill)
{
    long number = (uint32_t)call;
    if (number == SYS_exit_group || thread_exit_ends_process())
        final_snapshot_after_spill(SNAPSHOT_AT_IMMEDIATE_EXIT, 0, 0, 0, spill);
    process_before_leaving();
    for (;;)
        raw_syscall(number, call >> 32);
}

/* A writable page below the address and within reach of it, or 0. Above lies the heap of brk. */
static uintptr_t map_near(uintptr_t address)
{
    for (size_t distance = MIB; distance < size_min(INLINE_EXIT_REACH, address);
         distance += size_min(distance, SEARCH_STEP)) {
        long page = raw_syscall(SYS_mmap, align_down(address - distance, PAGE_BYTES), PAGE_BYTES,
                                PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page < 0)
            return 0;
        if (size_max((size_t)page, address) - size_min((size_t)page, address) < INLINE_EXIT_REACH)
            return (uintptr_t)page;
        raw_syscall(SYS_munmap, page, PAGE_BYTES);
    }
    return 0;
}

static bool protect(struct range range, int protection)
{
    uintptr_t start = align_down(range.start, PAGE_BYTES);
    return raw_syscall(SYS_mprotect, start, range.end - start, protection) == 0;
}

/* The code stays executable throughout, since another library may have started a thread. */
static void redirect(struct inline_exit exit)
{
    const int protection = PROT_READ | PROT_EXEC;
    struct range code = { exit.start, exit.end };
    uintptr_t stub = map_near(exit.start);
    if (!stub)
        return;
    inline_exit_write_stub(exit, stub);
    if (!protect((struct range){ stub, stub + INLINE_EXIT_STUB_BYTES }, protection) ||
        !protect(code, protection | PROT_WRITE))
        return;
    inline_exit_write_jump(exit, stub);
    protect(code, protection);
}

static struct range range_of(const struct dl_phdr_info *object, const Elf64_Phdr *segment)
{
    uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    return (struct range){ start, start + segment->p_filesz };
}

/* Some linkers put constants in the segment of the code, and a constant may be a piece of code. */
static bool holds_only_code(const struct dl_phdr_info *object, const Elf64_Phdr *code)
{
    for (const Elf64_Phdr *other = object->dlpi_phdr;
         other < object->dlpi_phdr + object->dlpi_phnum; other++)
        if (other->p_type == PT_GNU_EH_FRAME)
            return !range_contains(range_of(object, code), range_of(object, other).start);
    return false;
}

/* Their exits are seen in other ways, or are none of the program's. */
static bool is_system_code(struct range code)
{
    uintptr_t object = glibc_find_object(code.start).start;
    return range_contains(code, (uintptr_t)inline_exit_reached) || object == glibc_itself().start ||
           object == glibc_loader().start || object == getauxval(AT_SYSINFO_EHDR);
}

static void redirect_in_segment(const struct dl_phdr_info *object, const Elf64_Phdr *segment)
{
    struct range code = range_of(object, segment);
    if (is_system_code(code))
        return;
    for (struct inline_exit exit; (exit = inline_exit_find(code.start, code.end)).start;
         code.start = exit.end)
        if (holds_only_code(object, segment) || unwind_covers(exit.start))
            redirect(exit);
}

static int redirect_in_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
            redirect_in_segment(object, segment);
    return 0;
}

__attribute__((constructor)) static void redirect_inline_exits(void)
{
    if (!getenv(OPTIONS_VARIABLE))
        return;
    process_start();
    if (recording_is_on() && options.snapshot[0])
        dl_iterate_phdr(redirect_in_object, NULL);
}
