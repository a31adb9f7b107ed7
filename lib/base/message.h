/* One-line messages on standard error, and assertions. None allocates or changes errno. */
#ifndef BESOM_BASE_MESSAGE_H
#define BESOM_BASE_MESSAGE_H

#include "base/compiler.h"

/* Writes "besom: ", the text and a newline. */
__attribute__((format(printf, 1, 2))) void message_print(const char *format, ...);

/* The same, then aborts. */
__attribute__((format(printf, 1, 2), noreturn, cold)) void message_abort(const char *format, ...);

/* What writes each line, which `is_last` before an abort. Changed only at start-up. */
extern void (*message_writer)(const char *line, size_t length, bool is_last);

/* Prints the first time that this line of the source is reached. */
#define MESSAGE_ONCE(...)                                         \
    do {                                                          \
        static atomic_flag printed; /* guards against a repeat */ \
        if (!atomic_flag_test_and_set(&printed))                  \
            message_print(__VA_ARGS__);                           \
    } while (0)

/* Always compiled in, so keep it off the fast paths. */
#define ASSERT(condition) \
    (LIKELY(condition)    \
         ? (void)0        \
         : message_abort("%s:%d: internal error: expected %s", __FILE__, __LINE__, #condition))

#endif
