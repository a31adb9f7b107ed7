/* Hands each input over as a file, and replaces libc's err and errx so that a refusal ends only
 * that input. */
#include "fuzzer.h"

#include "support/support.h"
#include "symbols/symbols_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
struct elf_file __wrap_elf_file_open(const struct module_identity *identity);

bool may_refuse = true;
static jmp_buf refused;

/* The message goes to a terminal, so none of the input's control characters may be in it. */
__attribute__((noreturn)) static void refuse(int status, const char *format, va_list arguments)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "refused: %s\n", message);
    REQUIRE(may_refuse && status == EXIT_OWN_ERROR && *message);
    for (const char *byte = message; *byte; byte++)
        REQUIRE(!iscntrl((unsigned char)*byte) || *byte == '\n');
    longjmp(refused, 1);
}

void err(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refuse(status, format, arguments);
}

void errx(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refuse(status, format, arguments);
}

/* The files that a snapshot names stay shut: reading their symbols would take all the time. */
struct elf_file __wrap_elf_file_open(const struct module_identity *identity)
{
    static const Dwfl_Callbacks none;
    (void)identity;
    return (struct elf_file){ .session = dwfl_begin(&none) };
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int descriptor = memfd_create("input", 0);
    REQUIRE(descriptor >= 0 && write(descriptor, bytes, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (!setjmp(refused))
        fuzz_file(path);
    closefrom(descriptor); /* and whatever a refusal left open */
    return 0;
}
