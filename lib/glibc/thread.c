#include "glibc/thread.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "base/message.h"
#include "glibc/loaded_object.h"

#include <gnu/libc-version.h>
#include <pthread.h>

/* The words with which the ABI of x86-64 starts a descriptor. */
enum { WORD_SELF, WORD_TLS_TABLE, WORD_SELF_AGAIN, WORD_STACK_GUARD = 5, ABI_WORDS };

/* The table of blocks of keys follows the first such block. On AArch64 the descriptor is followed
 * by two words, of which the first points to the table of thread-local variables. */
enum { KEY_BLOCK_BYTES = 32 * 16, CONTROL_BYTES = THREAD_LOCALS_FOLLOW_DESCRIPTOR ? 16 : 0 };

/* The bits of its state by which debuggers tell an ended thread. */
enum { STATE_EXITING = 16, STATE_RELEASED = 32 };

/* Aligning a descriptor for the thread-local variables leaves a gap between it and the stack's
 * end, or they lie there themselves. A wider gap only makes the stack unknown. */
#define GAP_BYTES_MOST (THREAD_LOCALS_FOLLOW_DESCRIPTOR ? 16 * MIB : PAGE_BYTES)

/* Weak, so that the library needs no link to the dynamic loader. */
extern void *__libc_stack_end __attribute__((weak));

/* How glibc describes a field to debuggers. */
struct published_field {
    uint32_t bits, count, offset;
};

struct stack_bounds {
    uintptr_t start;
    size_t size;
};

/* An offset of 0 is unknown. */
static struct {
    size_t size;
    size_t id_offset, state_offset, stack_offset, keys_offset;
    uintptr_t stack_guard;
} layout;

static atomic_flag learning;   /* set by the one thread that writes the layout */
static atomic_bool understood; /* publishes the layout */

uintptr_t glibc_first_stack_end(void)
{
    return &__libc_stack_end ? (uintptr_t)__libc_stack_end : 0;
}

static int int_at(uintptr_t descriptor, size_t offset)
{
    return *(const int *)(descriptor + offset);
}

static struct stack_bounds bounds_at(uintptr_t descriptor, size_t offset)
{
    return *(const struct stack_bounds *)(descriptor + offset);
}

/* glibc gives the first thread all of memory below its stack's end. */
static bool are_first_threads(struct stack_bounds stack)
{
    return stack.start == 0 && stack.size && stack.size == glibc_first_stack_end();
}

static bool end_in_descriptor(struct stack_bounds stack, uintptr_t descriptor)
{
    uintptr_t end = descriptor + layout.size;
    return stack.start > stack.size && stack.start < descriptor &&
           range_contains((struct range){ end, end + GAP_BYTES_MOST }, stack.start + stack.size);
}

static size_t find_stack_offset(uintptr_t own)
{
    size_t found = 0;
    size_t count = 0;
    for (size_t offset = ABI_WORDS * sizeof own;
         offset + sizeof(struct stack_bounds) <= layout.size; offset += sizeof own) {
        struct stack_bounds stack = bounds_at(own, offset);
        if (are_first_threads(stack) || end_in_descriptor(stack, own)) {
            found = offset;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

static size_t find_keys_offset(uintptr_t own)
{
    for (size_t offset = KEY_BLOCK_BYTES; offset < layout.size; offset += sizeof own)
        if (*(const uintptr_t *)(own + offset) == own + offset - KEY_BLOCK_BYTES)
            return offset;
    return 0;
}

static size_t published_int_offset(const struct loaded_object *libc, const char *name)
{
    const struct published_field *field = loaded_object_address(libc, name);
    bool is_int = field && field->bits == 8 * sizeof(int) && field->count == 1 &&
                  field->offset % sizeof(int) == 0 && field->offset + sizeof(int) <= layout.size;
    return is_int ? field->offset : 0;
}

static bool read_published_layout(void)
{
    struct loaded_object libc;
    if (!loaded_object_find_libc(&libc))
        return false;
    const uint32_t *size = loaded_object_address(&libc, "_thread_db_sizeof_pthread");
    layout.size = size ? *size : 0;
    layout.id_offset = published_int_offset(&libc, "_thread_db_pthread_tid");
    layout.state_offset = published_int_offset(&libc, "_thread_db_pthread_cancelhandling");
    return layout.id_offset && layout.state_offset;
}

static bool layout_fits(uintptr_t own)
{
    uintptr_t telling = own + align_down(layout.keys_offset, GLIBC_THREAD_ALIGNMENT);
    return own % GLIBC_THREAD_ALIGNMENT == 0 && layout.stack_offset &&
           (uintptr_t)__builtin_thread_pointer() == own + (CONTROL_BYTES ? layout.size : 0) &&
           glibc_thread_seen_at(telling, (const uintptr_t *)telling) == own &&
           int_at(own, layout.id_offset) == raw_syscall(SYS_gettid) &&
           !(int_at(own, layout.state_offset) & STATE_RELEASED);
}

void glibc_thread_learn(void)
{
    if (atomic_flag_test_and_set(&learning) || !read_published_layout())
        return;
    uintptr_t own = pthread_self();
    layout.stack_guard = ((const uintptr_t *)own)[WORD_STACK_GUARD];
    layout.keys_offset = THREAD_LOCALS_FOLLOW_DESCRIPTOR ? find_keys_offset(own) : 0;
    layout.stack_offset = find_stack_offset(own);
    understood = layout_fits(own);
}

bool glibc_thread_is_understood(void)
{
    if (understood)
        return true;
    MESSAGE_ONCE("the threads of glibc %s are not laid out as expected, so their stacks are "
                 "scanned whole: less may be reclaimed, and a report may miss leaks",
                 gnu_get_libc_version());
    return false;
}

uintptr_t glibc_thread_seen_at(uintptr_t address, const uintptr_t *words)
{
    if (THREAD_LOCALS_FOLLOW_DESCRIPTOR) {
        size_t rest = layout.keys_offset % GLIBC_THREAD_ALIGNMENT;
        bool has_keys = words[rest / sizeof *words] == address + rest - KEY_BLOCK_BYTES;
        return has_keys ? address + rest - layout.keys_offset : 0;
    }
    bool starts = words[WORD_SELF] == address && words[WORD_SELF_AGAIN] == address &&
                  words[WORD_STACK_GUARD] == layout.stack_guard;
    return starts ? address : 0;
}

bool glibc_thread_read(uintptr_t address, struct range mapping, struct glibc_thread *thread)
{
    if (address < mapping.start || address + layout.size + CONTROL_BYTES > mapping.end)
        return false;
    uintptr_t end = address + layout.size;
    uintptr_t table = CONTROL_BYTES ? end : address + WORD_TLS_TABLE * sizeof address;
    struct stack_bounds stack = bounds_at(address, layout.stack_offset);
    int state = int_at(address, layout.state_offset);
    bool has_stack = end_in_descriptor(stack, address);
    /* One word is too little to go by. */
    if (THREAD_LOCALS_FOLLOW_DESCRIPTOR && !has_stack && !are_first_threads(stack))
        return false;
    *thread = (struct glibc_thread){
        .range = { address, end + CONTROL_BYTES },
        .fields = { CONTROL_BYTES ? address : table + sizeof table, end },
        .memory_end =
            CONTROL_BYTES && has_stack ? size_min(stack.start + stack.size, mapping.end) : 0,
        .tls_table = { table, table + sizeof table },
        .stack_start = has_stack ? size_max(stack.start, mapping.start) : 0,
        .guard_start = has_stack ? stack.start : 0,
        .id = int_at(address, layout.id_offset),
        .is_exiting = state & STATE_EXITING,
        .is_released = state & STATE_RELEASED,
        .is_first = are_first_threads(stack),
    };
    return true;
}

struct range glibc_thread_locals(const struct glibc_thread *thread, size_t bytes)
{
    struct range own = thread->range;
    if (!THREAD_LOCALS_FOLLOW_DESCRIPTOR)
        return (struct range){ own.start - bytes, own.start };
    return (struct range){ own.end, size_min(own.end + bytes, thread->memory_end ?: UINTPTR_MAX) };
}
