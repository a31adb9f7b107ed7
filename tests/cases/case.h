/* Helpers shared by the stress cases.  Include this header first.
 *
 * A case stores pointers to patterned blocks in one kind of place, makes
 * enough garbage to force collections, and checks the blocks.  It holds many
 * blocks, so that a stale copy of one pointer cannot hide a missed root.
 *
 * Negative control: with CASE_DISGUISE set in the environment, block_new()
 * hands out scrambled pointers.  A case that holds such blocks must then FAIL
 * under a collector; if it passes, it proves nothing about that collector.
 * It must fail with verify()'s "was overwritten", unless its opening comment
 * gives other words, or a signal, in a sentence of this form:
 *     The negative control fails with "double free" or "SIGSEGV".
 * A case whose blocks must survive even then says why in a comment that starts
 * "No negative control:". */
#ifndef CASE_H
#define CASE_H

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define HELPER static __attribute__((noinline, unused))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)

#ifndef __aarch64__
#define PAGE 4096
#else
#define PAGE getpagesize()
#define SCRATCH_REGISTERS                                                                          \
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", \
        "x15", "x16", "x17", "x18"
#define SCRATCH_VECTORS                                                                       \
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20", "v21", \
        "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31"
#endif

enum { BLOCKS = 32, BLOCK_SIZE = 208, SKIPPED_STATUS = 77 };

static uintptr_t disguise_mask;
static sem_t parked, released;

__attribute__((constructor)) static void case_init(void)
{
    disguise_mask = getenv("CASE_DISGUISE") ? 0x5a5a5a5a0000 : 0;
    sem_init(&parked, 0, 0);
    sem_init(&released, 0, 0);
}

/* Verdicts.  None allocates, so all work on a damaged heap. */

HELPER int pass(void)
{
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}

HELPER __attribute__((noreturn, format(printf, 2, 0))) void
exit_saying(int status, const char *format, va_list args)
{
    char line[256];

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    vsnprintf(line, sizeof line - 1, format, args);
    strcat(line, "\n");
    _exit(write(STDERR_FILENO, line, strlen(line)) < 0 ? 2 : status);
}

HELPER __attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    exit_saying(1, format, args);
}

/* For a machine that lacks what the case is about, such as a system call. */
HELPER __attribute__((noreturn, format(printf, 1, 2))) void skip(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    exit_saying(SKIPPED_STATUS, format, args);
}

#define CHECK(condition) \
    ((condition) ? (void)0 : fail("line %d: expected %s", __LINE__, #condition))

/* In KiB. getrusage would also count the process that started this one. */
HELPER long peak_memory(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");

    while (status && !peak && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    CHECK(peak > 0 && fclose(status) == 0);
    return peak;
}

/* Patterned blocks.  Every pattern byte has its top bit set, so that no word
 * of a pattern looks like a pointer. */

static inline unsigned char pattern(unsigned id, size_t offset)
{
    return 0x80 | (id * 29 + offset * 7 + offset / 128);
}

HELPER void fill(void *block, size_t size, unsigned id)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)block)[i] = pattern(id, i);
}

HELPER void verify(const void *block, size_t size, unsigned id)
{
    for (size_t i = 0; i < size; i++)
        if (((const unsigned char *)block)[i] != pattern(id, i))
            fail("block %u (%zu bytes) was overwritten at offset %zu", id, size, i);
}

HELPER void *must_alloc(size_t size)
{
    void *block = malloc(size);

    if (!block)
        fail("malloc(%zu) returned NULL", size);
    return block;
}

/* Its own inverse, and the identity except under the negative control. */
static inline void *disguise(void *pointer)
{
    return (void *)((uintptr_t)pointer ^ disguise_mask);
}

HELPER void *block_new_sized(size_t size, unsigned id)
{
    void *block = must_alloc(size);

    fill(block, size, id);
    return disguise(block);
}

HELPER void block_check_sized(void *block, size_t size, unsigned id)
{
    verify(disguise(block), size, id);
}

#define block_new(id) block_new_sized(BLOCK_SIZE, id)
#define block_check(block, id) block_check_sized(block, BLOCK_SIZE, id)

HELPER void blocks_new(void *slots[BLOCKS])
{
    for (unsigned i = 0; i < BLOCKS; i++)
        slots[i] = block_new(i);
}

HELPER void blocks_check(void *slots[BLOCKS])
{
    for (unsigned i = 0; i < BLOCKS; i++)
        block_check(slots[i], i);
}

/* Erases stale pointers from the scratch registers and from the 64 KB of
 * stack below the caller.  It cannot reach the caller's own frame, so cases
 * handle their pointers in NOINLINE functions that have returned by then. */
HELPER void scrub(void)
{
    volatile uintptr_t dead_stack[64 * KB / sizeof(uintptr_t)];

    for (size_t i = 0; i < COUNT(dead_stack); i++)
        dead_stack[i] = 0;
#ifdef __aarch64__
    __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n"
                     "  mov x\\n, xzr\n"
                     ".endr\n"
                     ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "  movi d\\n, #0\n"
                     ".endr\n" ::
                         : SCRATCH_REGISTERS, SCRATCH_VECTORS, "memory");
#else
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "  xor %%\\r, %%\\r\n"
                     ".endr\n"
                     ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "  pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0",
                           "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                           "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
#endif
}

/* Allocates, overwrites and drops about `total` bytes.  Every other block is
 * BLOCK_SIZE; the rest range from 8 bytes to 2 MB, mostly small. */
HELPER void make_garbage(size_t total)
{
    uint32_t seed = 1;

    for (size_t step = 1, done = 0; done < total; step++) {
        size_t scale = step % 8192 == 0  ? 16 * KB << step / 8192 % 7
                       : step % 256 == 0 ? 4 * KB << step / 256 % 2
                                         : (size_t)8 << step / 2 % 9;
        seed = seed * 1664525 + 1013904223;
        size_t size = step % 2 ? BLOCK_SIZE : scale + (seed >> 8) % scale;

        memset(must_alloc(size), 0x5d, size);
        done += size;
    }
}

HELPER void churn(void)
{
    scrub();
    make_garbage(200 * MB);
}

/* Threads.  The waits retry on EINTR, which has a case of its own. */

HELPER pthread_t spawn_with(const pthread_attr_t *attr, void *(*start)(void *), void *arg)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, attr, start, arg) == 0);
    return thread;
}

#define spawn(start, arg) spawn_with(NULL, start, arg)

HELPER void *join(pthread_t thread)
{
    void *result;

    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

HELPER void await(sem_t *semaphore)
{
    CHECK(TEMP_FAILURE_RETRY(sem_wait(semaphore)) == 0);
}

HELPER void sleep_ms(long ms)
{
    struct timespec left = { ms / 1000, ms % 1000 * 1000000 };

    TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

/* A thread calls park() to sit out another thread's churn_while_parked(). */
HELPER void park(void)
{
    scrub();
    sem_post(&parked);
    await(&released);
}

HELPER void churn_while_parked(int threads)
{
    for (int i = 0; i < threads; i++)
        await(&parked);
    churn();
    for (int i = 0; i < threads; i++)
        sem_post(&released);
}

/* A thread body that holds blocks on its stack while it is parked. */
HELPER void *hold_and_park(void *unused)
{
    void *slots[BLOCKS];

    blocks_new(slots);
    park();
    blocks_check(slots);
    return unused;
}

/* For races: `churning` stays true while the thread makes 400 MB of garbage. */
static atomic_bool churning;

HELPER void *churner(void *unused)
{
    make_garbage(400 * MB);
    churning = 0;
    return unused;
}

HELPER pthread_t start_churner(void)
{
    churning = 1;
    return spawn(churner, NULL);
}

/* Processes, mappings and plugins. */

HELPER void expect_exit(pid_t child, int code)
{
    int status;

    CHECK(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != code)
        fail("child ended with wait status %#x", status);
}

HELPER void *map_anonymous(size_t size)
{
    void *region = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    CHECK(region != MAP_FAILED);
    return region;
}

HELPER void *plugin_open(const char *argv0, int flags)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s%s.plugin.so", strchr(argv0, '/') ? "" : "./", argv0);
    void *plugin = dlopen(path, flags);
    if (!plugin)
        fail("dlopen: %s", dlerror());
    return plugin;
}

HELPER void *plugin_symbol(void *plugin, const char *name)
{
    void *symbol = dlsym(plugin, name);

    if (!symbol)
        fail("plugin has no symbol %s", name);
    return symbol;
}

#endif
