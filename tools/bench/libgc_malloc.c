/* Preloaded, it puts an unmodified program on the system's libgc, which is built without malloc
 * redirection. It adds what that build would: the threads, and the program's mappings as roots. */
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <dlfcn.h>
#include <errno.h>
#include <gc.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

void *__libc_memalign(size_t alignment, size_t size); /* NOLINT(bugprone-reserved-identifier) */

/* What libc allocates for libgc, or on a thread that libgc does not know, comes from glibc's heap,
 * where it is left. */
static THREAD_LOCAL bool may_use_libgc;

__attribute__((constructor)) static void start(void)
{
    GC_set_handle_fork(1);
    GC_set_suspend_signal(SIGRTMIN + 6); /* xz handles one of the usual two itself */
    GC_set_thr_restart_signal(SIGRTMIN + 5);
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    char *thread = __builtin_thread_pointer();
    GC_add_roots((char *)&may_use_libgc, thread); /* the main thread's variables */
    may_use_libgc = true;
}

#define INSIDE_LIBGC(call)          \
    ({                              \
        bool could = may_use_libgc; \
        may_use_libgc = false;      \
        __auto_type result = call;  \
        may_use_libgc = could;      \
        result;                     \
    })

void *memalign(size_t alignment, size_t size)
{
    if (!may_use_libgc)
        return __libc_memalign(alignment, size);
    return INSIDE_LIBGC(alignment > 16 ? GC_memalign(alignment, size) : GC_malloc(size));
}

void *malloc(size_t size)
{
    return memalign(16, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *calloc(size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size))
        return NULL;
    void *block = malloc(size);
    return block && !may_use_libgc ? memset(block, 0, size) : block;
}

size_t malloc_usable_size(void *block)
{
    char *base = GC_base(block);
    return base ? GC_size(base) - 1 - (size_t)((char *)block - base)
                : NEXT(malloc_usable_size)(block);
}

void free(void *block)
{
    if (may_use_libgc)
        GC_free(GC_base(block));
}

void *realloc(void *block, size_t size)
{
    if (block && may_use_libgc && GC_base(block) == block)
        return INSIDE_LIBGC(GC_realloc(block, size));
    void *moved = malloc(size);
    size_t old_size = block && moved ? malloc_usable_size(block) : 0;
    return old_size ? memcpy(moved, block, old_size < size ? old_size : size) : moved;
}

void *mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset)
{
    char *start = (char *)syscall(SYS_mmap, hint, size, protection, flags, file, offset);
    if (may_use_libgc && start != MAP_FAILED && flags & MAP_ANONYMOUS && protection & PROT_WRITE)
        GC_add_roots(start, start + size);
    return start;
}

void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

int munmap(void *start, size_t size)
{
    if (may_use_libgc)
        GC_remove_roots(start, (char *)start + size);
    return (int)syscall(SYS_munmap, start, size);
}

struct task {
    void *(*run)(void *), *argument;
};

static void leave_libgc(void *task)
{
    may_use_libgc = false;
    GC_free(task);
    GC_unregister_my_thread();
}

static void *run_registered(void *start)
{
    struct GC_stack_base stack;
    GC_get_stack_base(&stack);
    GC_register_my_thread(&stack);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, GC_get_suspend_signal());
    sigaddset(&stops, GC_get_thr_restart_signal());
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
    may_use_libgc = true;

    struct task *task = start;
    void *result;
    pthread_cleanup_push(leave_libgc, task);
    result = task->run(task->argument);
    pthread_cleanup_pop(true);
    return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    if (!may_use_libgc)
        return NEXT(pthread_create)(thread, attributes, run, argument);
    return INSIDE_LIBGC(({
        GC_allow_register_threads();
        struct task *task = GC_malloc_uncollectable(sizeof *task);
        *task = (struct task){ run, argument };
        NEXT(pthread_create)(thread, attributes, run_registered, task);
    }));
}
