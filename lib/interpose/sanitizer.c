/* The calls of <sanitizer/lsan_interface.h>. They are weak, so that a program that is linked with
 * the archive may have stubs of its own. */
#include "base/message.h"
#include "checkers/checkers.h"
#include "leaks/command_pipe.h"
#include "leaks/final_snapshot.h"
#include "leaks/recording.h"
#include "os/readiness.h"
#include "world/program_signals.h"

#include <errno.h>
#include <unistd.h>

#define SANITIZER_NAME(name) __asm__("__lsan_" #name) __attribute__((weak))

EXPORT void sanitizer_ignore(const void *address) SANITIZER_NAME(ignore_object);
EXPORT void sanitizer_disable(void) SANITIZER_NAME(disable);
EXPORT void sanitizer_enable(void) SANITIZER_NAME(enable);
EXPORT void sanitizer_register(const void *start, size_t size) SANITIZER_NAME(register_root_region);
EXPORT void sanitizer_unregister(const void *start, size_t size)
    SANITIZER_NAME(unregister_root_region);
EXPORT void sanitizer_check_for_good(void) SANITIZER_NAME(do_leak_check);
EXPORT int sanitizer_check(void) SANITIZER_NAME(do_recoverable_leak_check);

static void ignore_start(struct range range)
{
    checkers_ignore((const void *)range.start);
}

/* Each change takes a lock that the snapshot at a fatal signal needs. */
static NOINLINE void change(void (*make)(struct range range), const void *start, size_t size)
{
    if (checkers_imitate_valgrind())
        return;
    process_start();
    bool is_held_off = final_snapshot_hold_off();
    make((struct range){ (uintptr_t)start, (uintptr_t)start + size });
    program_signals_deliver_if(is_held_off);
}

void sanitizer_ignore(const void *address)
{
    change(ignore_start, address, 0);
}

void sanitizer_register(const void *start, size_t size)
{
    change(checkers_register_region, start, size);
}

void sanitizer_unregister(const void *start, size_t size)
{
    change(checkers_unregister_region, start, size);
}

void sanitizer_disable(void)
{
    checkers_disablings += !checkers_imitate_valgrind();
}

void sanitizer_enable(void)
{
    if (checkers_disablings)
        checkers_disablings--;
    else if (!checkers_imitate_valgrind())
        MESSAGE_ONCE("__lsan_enable was called without __lsan_disable");
}

/* Only the command has the names that suppressions need, so it is the judge. Without one there is
 * no check, as under LeakSanitizer's detect_leaks=0. */
static ALWAYS_INLINE int check(enum snapshot_cause cause)
{
    if (!recording_is_on() || !command_pipe_is_usable() || checkers_imitate_valgrind())
        return 0;
    int saved_errno = errno;
    uint64_t serial = final_snapshot_take(cause);
    int answer = serial ? command_pipe_await_answer(serial) : -1;
    if (answer < 0)
        message_print("the program asked for a leak check, but gets no answer from here");
    errno = saved_errno;
    return answer > 0 ? answer : 0;
}

int sanitizer_check(void)
{
    return check(SNAPSHOT_AT_CHECK);
}

void sanitizer_check_for_good(void)
{
    static atomic_flag is_done; /* only the first call counts */
    int status = atomic_flag_test_and_set(&is_done) ? 0 : check(SNAPSHOT_AT_LAST_CHECK);
    if (status)
        _exit(status);
}
