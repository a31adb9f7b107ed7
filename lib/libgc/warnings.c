#include "base/message.h"
#include "libgc/layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_warning(char *format, uintptr_t argument)
{
    dprintf(STDERR_FILENO, format, argument);
}

static warning_hook *_Atomic current_hook = print_warning; /* any thread may replace it */

void warn_program(const char *format, uintptr_t argument)
{
    GC_get_warn_proc()((char *)format, argument);
}

void GC_set_warn_proc(warning_hook *hook)
{
    current_hook = hook ? hook : print_warning;
}

warning_hook *GC_get_warn_proc(void)
{
    return current_hook;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it must have the hook's type */
void GC_ignore_warn_proc(char *format, uintptr_t argument)
{
    (void)format, (void)argument;
}

void GC_abort_on_oom(void)
{
    message_print("the program has run out of memory");
    exit(EXIT_FAILURE);
}
