/* Attributes and arithmetic that every layer uses. */
#ifndef BESOM_BASE_COMPILER_H
#define BESOM_BASE_COMPILER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* For a variable that the child of a fork finds zeroed. */
#define PER_PROCESS __attribute__((section("besom_per_process")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For a plain field that one thread changes while another reads it, with no ordering implied. */
#define LOAD_RELAXED(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE_RELAXED(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

/* Forces the address into a register, at this point among the memory accesses. */
#define KEEP_IN_REGISTER(address) __asm__ volatile("" : "+r"(address) : : "memory")

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* The addresses from start up to, but not including, end. */
struct range {
    uintptr_t start, end;
};

typedef void range_visitor(struct range range, void *context);

/* Keeps memory accesses in program order, as a signal handler on this thread sees them. */
static inline void compiler_fence(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

/* The alignment is a power of two. */
static inline size_t align_down(size_t value, size_t alignment)
{
    return value & ~(alignment - 1);
}

static inline size_t align_up(size_t value, size_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

static inline size_t size_min(size_t left, size_t right)
{
    return left < right ? left : right;
}

static inline size_t size_max(size_t left, size_t right)
{
    return left > right ? left : right;
}

/* Subtraction that stops at zero. */
static inline size_t size_excess(size_t value, size_t bound)
{
    return value > bound ? value - bound : 0;
}

/* Moves a bound that several threads move, if it is not there already. */
static inline void atomic_size_lower(_Atomic size_t *bound, size_t value)
{
    for (size_t seen = *bound; value < seen && !atomic_compare_exchange_weak(bound, &seen, value);)
        continue;
}

static inline void atomic_size_raise(_Atomic size_t *bound, size_t value)
{
    for (size_t seen = *bound; value > seen && !atomic_compare_exchange_weak(bound, &seen, value);)
        continue;
}

static inline size_t range_size(struct range range)
{
    return size_excess(range.end, range.start);
}

/* A range_visitor whose context is a size_t. */
static inline void range_add_size(struct range range, void *total)
{
    *(size_t *)total += range_size(range);
}

/* Its size is zero if they do not overlap. */
static inline struct range range_overlap(struct range left, struct range right)
{
    return (struct range){ size_max(left.start, right.start), size_min(left.end, right.end) };
}

static inline bool range_contains(struct range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}

#endif
