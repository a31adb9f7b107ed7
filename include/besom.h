/* Besom: a conservative garbage collector for C. Link with -lbesom; no call is needed to start it.
 * The manual for this header is docs/api.md. */
#ifndef BESOM_H
#define BESOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BESOM_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Allocation. Each call gives NULL and ENOMEM on failure. free, realloc (which keeps the kind) and
 * malloc_usable_size work on every block. */

enum besom_kind {
    BESOM_PLAIN,   /* like malloc's: scanned at any offset, needs no barrier */
    BESOM_TRACKED, /* scanned as aligned words; every pointer store needs the barrier */
    BESOM_DATA     /* never scanned */
};

#define BESOM_ALLOCATOR_(size) __attribute__((__malloc__, __alloc_size__(size)))

BESOM_ALLOCATOR_(1) void *besom_alloc(size_t size);         /* plain, zeroed */
BESOM_ALLOCATOR_(1) void *besom_alloc_tracked(size_t size); /* zeroed */
BESOM_ALLOCATOR_(1) void *besom_alloc_data(size_t size);    /* not zeroed */

/* Zeroed unless it is data. EINVAL for an unknown kind or an alignment not a power of two. */
BESOM_ALLOCATOR_(3) void *besom_alloc_aligned(enum besom_kind kind, size_t alignment, size_t size);

/* A layout says which words of a type are pointers: those at `count` offsets in its `size` bytes.
 * Make one for each type, once. EINVAL unless the offsets and the size are multiples of 8. */
typedef struct besom_layout besom_layout;
const besom_layout *besom_layout_new(size_t size, const size_t *offsets, size_t count);

/* An array of `count` such elements, zeroed. Only their pointers are scanned, and no barrier is
 * needed. */
void *besom_alloc_layout(const besom_layout *layout, size_t count);

/* The write barrier. All of it is safe on any address, in the heap or not. */

/* lvalue = value, evaluating each once. Use it for every store of a pointer into a tracked block,
 * the first one included. The lvalue may also be a structure. */
#define BESOM_WRITE(lvalue, ...) BESOM_WRITE_NUMBERED_(__COUNTER__, lvalue, __VA_ARGS__)

/* memmove with the barrier. */
void besom_copy(void *to, const void *from, size_t size);

/* Put these around code that stores into the range without the barrier, such as qsort or getline.
 * They nest, and the code between them may allocate and block. */
void besom_write_begin(void *start, size_t size);
void besom_write_end(void *start, size_t size);

/* Collection. */

/* 0 once the whole collection has finished, or an error number if it had to be skipped. */
int besom_collect(void);
int besom_collect_young(void);

/* No collection starts or ends from besom_disable to the matching besom_enable. They nest. */
void besom_disable(void);
void besom_enable(void);

/* Says that a block has taken something outside the heap, which its finalizer will give back. It
 * collects once the amounts since the last full collection add up to their budgets. With a budget
 * of 0 the amount is bytes, and counts as an allocation of that size. */
void besom_add_pressure(size_t amount, size_t budget);

/* Blocks. A call that takes a block accepts any address inside it. */

/* The start of the allocated block that holds the address, or NULL. */
void *besom_base(const void *address);

/* Whether the block has survived a collection. For diagnostics. */
bool besom_is_old(const void *address);

/* Keeps a block that only hidden pointers lead to. Pins nest. Returns 0, EINVAL or ENOMEM. */
int besom_pin(const void *block);
void besom_unpin(const void *block);

/* A reference that does not keep its block. The handle is itself a block: drop it or free it. */
typedef struct besom_weak besom_weak;
besom_weak *besom_weak_new(void *block);

/* NULL once the block has been found unreachable, or freed. */
void *besom_weak_get(besom_weak *weak);

/* Has besom_run_finalizers call run(block, data) once the block is unreachable. It replaces an
 * earlier finalizer; a NULL `run` removes it. Returns 0, EINVAL or ENOMEM. */
int besom_set_finalizer(void *block, void (*run)(void *block, void *data), void *data);

/* Runs the finalizers that are due, on this thread, and returns how many it ran. */
size_t besom_run_finalizers(void);

/* Statistics. Later releases may add fields at the end. */

struct besom_stats {
    uint64_t collections_full;
    uint64_t collections_young;
    uint64_t collections_concurrent; /* those full ones that marked concurrently */
    uint64_t collections_skipped;
    uint64_t reclaimed_bytes; /* by collections, in all; free does not count */
    uint64_t live_bytes;      /* in blocks that the last collection kept */
    uint64_t heap_bytes;      /* memory held for blocks now, in use or not */
    uint64_t pause_count;
    uint64_t pause_total_us;
    uint64_t pause_p99_us;
    uint64_t pause_max_us;
    uint64_t young_pause_median_us;
    uint64_t collections_forked; /* those concurrent ones that marked in a forked copy */
};

/* Pass sizeof *out. Returns how many bytes it filled. */
size_t besom_get_stats(struct besom_stats *out, size_t size);

/* The version of the library in use, such as "0.1.0". */
const char *besom_version(void);

/* Nothing below is for programs to name. It is compiled into them, so its layout is fixed: a
 * change needs new symbols, with the old runs left empty. */

/* Free slots of one size that one thread allocates from; empty unless cursor < limit. */
struct besom_run_v1 {
    uintptr_t cursor, limit;
};

struct besom_thread_v1 {
    /* For each kind; run n holds slots of 16 n bytes, up to n = 16. */
    struct besom_run_v1 runs[3][64];
    /* Memory that holds no marked block, so that a store to it needs no card. */
    uintptr_t fresh_start, fresh_size;
};

extern __thread struct besom_thread_v1 *besom_thread_v1
    __attribute__((__tls_model__("initial-exec")));

/* A store to an address dirties table[address >> 9 & mask]. */
extern struct besom_cards_v1 {
    size_t mask;
    unsigned char *table;
} besom_cards_v1;

void besom_dirty_v1(const volatile void *address);

#pragma GCC visibility pop

#define BESOM_INLINE_ static __inline__ __attribute__((__always_inline__, __unused__))

#ifdef __cplusplus
#define BESOM_CAST_(type, value) reinterpret_cast<type>(value)
#else
#define BESOM_CAST_(type, value) ((type)(value))
#endif

BESOM_INLINE_ void besom_dirty_card_(uintptr_t address)
{
    /* The mask is read first because the table is installed first. The card must not be seen before
     * the program's store, or a collection could clean it and still read the old value. */
    size_t mask = __atomic_load_n(&besom_cards_v1.mask, __ATOMIC_ACQUIRE);
    __atomic_store_n(&besom_cards_v1.table[address >> 9 & mask], 1, __ATOMIC_RELEASE);
}

BESOM_INLINE_ void besom_dirty_inline_(const volatile void *address)
{
    const struct besom_thread_v1 *thread = besom_thread_v1;
    uintptr_t offset = BESOM_CAST_(uintptr_t, address) - thread->fresh_start;
    if (__builtin_expect(offset >= thread->fresh_size, 0))
        besom_dirty_card_(BESOM_CAST_(uintptr_t, address));
}

BESOM_INLINE_ void *besom_alloc_inline_(enum besom_kind kind, size_t size, void *(*call)(size_t))
{
    if (__builtin_expect(size <= 256, 1)) {
        size_t size_class = (size + 15) / 16;
        struct besom_run_v1 *run = &besom_thread_v1->runs[kind][size_class];
        uintptr_t block = run->cursor;
        if (__builtin_expect(block < run->limit, 1)) {
            /* A collection can stop this thread at any instruction. The block must be in a register
             * before it leaves the run, and out of the run before anything is stored in it. */
            uintptr_t next = block + 16 * size_class;
            __asm__ __volatile__("" : "+r"(block) : "r"(next) : "memory");
            run->cursor = next;
            __asm__ __volatile__("" : "+r"(block) : : "memory");
            return BESOM_CAST_(void *, block);
        }
    }
    return call(size);
}

#ifdef BESOM_NO_INLINE
#define BESOM_DIRTY_ besom_dirty_v1
#else
#define BESOM_DIRTY_ besom_dirty_inline_
#define besom_alloc(size) besom_alloc_inline_(BESOM_PLAIN, size, besom_alloc)
#define besom_alloc_tracked(size) besom_alloc_inline_(BESOM_TRACKED, size, besom_alloc_tracked)
#define besom_alloc_data(size) besom_alloc_inline_(BESOM_DATA, size, besom_alloc_data)
#endif

/* Runs after the store. A stop can land between the store and the card, so the value stays where a
 * collection finds it until the card is dirty. */
BESOM_INLINE_ void besom_written_(const volatile void *slot, const volatile void *value,
                                  size_t size)
{
    const volatile char *bytes = BESOM_CAST_(const volatile char *, slot);
    size_t offset;
    __asm__ __volatile__("" : : : "memory");
    for (offset = 0; offset < size; offset += 512)
        BESOM_DIRTY_(bytes + offset);
    if (size == sizeof(uintptr_t)) {
        uintptr_t word;
        __builtin_memcpy(&word, BESOM_CAST_(const void *, BESOM_CAST_(uintptr_t, value)),
                         sizeof word);
        __asm__ __volatile__("" : : "r"(word) : "memory");
    } else {
        BESOM_DIRTY_(bytes + size - 1);
        __asm__ __volatile__("" : : "r"(value) : "memory");
    }
}

/* The number keeps the names apart when the value itself contains a BESOM_WRITE. */
#define BESOM_WRITE_NUMBERED_(number, ...) BESOM_WRITE_EXPANDED_(number, __VA_ARGS__)
#define BESOM_WRITE_EXPANDED_(number, lvalue, ...)                                              \
    __extension__({                                                                             \
        __typeof__(lvalue) besom_value_##number = (__VA_ARGS__);                                \
        __typeof__(lvalue) *besom_slot_##number = &(lvalue);                                    \
        *besom_slot_##number = besom_value_##number;                                            \
        besom_written_(besom_slot_##number, &besom_value_##number, sizeof(__typeof__(lvalue))); \
    })

#ifdef __cplusplus
}
#endif

#endif
