/* Standing in for libc's functions.
 *
 * Every interposed function takes and returns integers or pointers, so one shape of wrapper serves
 * for all: it gathers the argument registers into a call, and gives that to a handler. The same
 * handler then serves the matching system call when that is made through syscall().
 *
 * The public names are weak, so that a program linked with the archive may define its own. */
#ifndef BESOM_INTERPOSE_INTERPOSE_H
#define BESOM_INTERPOSE_INTERPOSE_H

#include "arch/jump.h"
#include "process/hooks.h"
#include "world/safe_region.h"

/* One for each interposed name. The linker gathers them into an array. */
struct interposer {
    const char *name;
    word_function *wrapper;
    word_function *_Atomic next; /* the definition that ours hides; set once, on first use */
    /* Set before `next`. That is libc's own code, and Besom comes before libc in symbol search. */
    atomic_bool next_is_libc;
};

struct call {
    struct word_call real;
    const long *arguments; /* among real.words: syscall() has the number before them */
    bool reaches_libc;     /* another library's wrapper could do anything, so it gets no region */
};

typedef long call_handler(struct call *call);

struct interposer *interposers_begin(void);
struct interposer *interposers_end(void);
word_function *interposer_resolve(struct interposer *interposer);

static inline word_function *interposer_next(struct interposer *interposer)
{
    word_function *next = interposer->next;
    return LIKELY(next) ? next : interposer_resolve(interposer);
}

static inline void *call_pointer(const struct call *call, int index)
{
    return (void *)call->arguments[index];
}

static inline int call_int(const struct call *call, int index)
{
    return (int)call->arguments[index];
}

static inline size_t call_size(const struct call *call, int index)
{
    return (size_t)call->arguments[index];
}

/* Where an argument lies among real.words. */
static inline ptrdiff_t call_word_index(const struct call *call, int index)
{
    return call->arguments - call->real.words + index;
}

/* The two ways to pass a call on. Only the low half of an int result means anything. */
static inline long call_directly(struct call *call)
{
    return word_call_make(&call->real);
}

static inline long call_blocking(struct call *call)
{
    return LIKELY(call->reaches_libc) ? safe_region_call(&call->real) : call_directly(call);
}

/* For a call in which a program spends its idle time. Besom's turn comes after it: a signal that
 * was put off until just before would not cut the wait short. */
static inline long call_waiting(struct call *call)
{
    long result = call_blocking(call);
    process_after_wait();
    return result;
}

/* Completes a call whose words are filled in, and has the handler make it. */
static inline long call_through(struct interposer *interposer, call_handler *handler,
                                struct call *call, int first_argument)
{
    call->real.function = interposer_next(interposer);
    call->arguments = call->real.words + first_argument;
    call->reaches_libc = interposer->next_is_libc;
    return handler(call);
}

#define INTERPOSER(function)                                                                    \
    __attribute__((used, section("besom_interposers"),                                          \
                   aligned(sizeof(void *)))) static struct interposer interposer_##function = { \
        .name = #function, .wrapper = (word_function *)(void (*)(void))wrapper_##function       \
    }

#define WRAPPER_PARAMETERS long first, long second, long third, long fourth, long fifth, long sixth
#define WRAPPER_ARGUMENTS first, second, third, fourth, fifth, sixth

#define INTERPOSE_WITH(function, handler, parameters, ...)              \
    static long wrapper_##function parameters;                          \
    INTERPOSER(function);                                               \
    static long wrapper_##function parameters                           \
    {                                                                   \
        struct call call = { .real.words = { __VA_ARGS__ } };           \
        return call_through(&interposer_##function, handler, &call, 0); \
    }                                                                   \
    EXPORT long public_##function parameters __asm__(#function)         \
        __attribute__((weak, alias("wrapper_" #function)))

/* Defines the function, of up to six arguments, as a call of the handler. */
#define INTERPOSE(function, handler) \
    INTERPOSE_WITH(function, handler, (WRAPPER_PARAMETERS), WRAPPER_ARGUMENTS)

/* The same with that many arguments. The other registers hold stale pointers, which would keep
 * garbage alive for as long as the call waits. */
#define INTERPOSE_COUNTED(function, count, handler)                                             \
    INTERPOSE_WITH(function, handler, (WRAPPER_PARAMETERS), (count) > 0 ? first : 0,            \
                   (count) > 1 ? second : 0, (count) > 2 ? third : 0, (count) > 3 ? fourth : 0, \
                   (count) > 4 ? fifth : 0, (count) > 5 ? sixth : 0)

#define INTERPOSE_SEVEN_ARGUMENTS(function, handler)                                         \
    INTERPOSE_WITH(function, handler, (WRAPPER_PARAMETERS, long seventh), WRAPPER_ARGUMENTS, \
                   seventh)

/* Defines the function as a jump to what `choose(interposer, arguments)` returns. */
#define INTERPOSE_BY_JUMP(function, choose)                                          \
    __attribute__((visibility("hidden"))) word_function wrapper_##function;          \
    INTERPOSER(function);                                                            \
    __attribute__((used)) static word_function *choose_##function(const long *words) \
    {                                                                                \
        return choose(&interposer_##function, words);                                \
    }                                                                                \
    DEFINE_JUMP(wrapper_##function, function, choose_##function)

#endif
