/* The input is used twice: as the names in a stack, whose written entry must match it when read
 * back, and as a suppression file. */
#include "fuzzer.h"

#include "support/files.h"
#include "support/support.h"
#include "suppressions/suppressions.h"

#include <string.h>
#include <sys/mman.h>

static void require_round_trip(const struct leak *leak)
{
    int descriptor = memfd_create("written", 0);
    FILE *file = must_have(fdopen(descriptor, "w"));
    suppression_write(file, leak);
    fflush(file);
    char *path = text_format("/proc/self/fd/%d", descriptor);
    struct suppressions suppressions = { 0 };
    may_refuse = false;
    suppressions_read(&suppressions, path);
    may_refuse = true;
    REQUIRE(suppressions.count == 1 && suppressions_apply(&suppressions, leak));
    suppressions_free(&suppressions);
    fclose(file);
    free(path);
}

void fuzz_file(const char *path)
{
    struct file_contents file = file_read(path);
    char *text = must_have(strndup(file.bytes, size_min(file.size, 256)));
    const char *aliases[] = { "__strdup", NULL };
    const struct frame frames[] = {
        { .function = "operator new(unsigned long)", .mangled = "_Znwm", .module = "/lib/c++.so" },
        { .function = "strdup", .mangled = "strdup", .aliases = aliases, .file = "strdup.c" },
        { .function = text, .mangled = text, .file = text, .line = 7 },
        { .module = text },
        { 0 },
        { .function = "main", .mangled = "main", .file = "/src/main.c", .module = "/bin/program" },
    };
    const struct leak leaks[] = {
        { { frames, COUNT_OF(frames) }, NULL, LEAK_DEFINITE, 1, 1 },
        { { frames + 1, COUNT_OF(frames) - 1 }, "realloc", LEAK_INDIRECT, 1, 1 },
        { { frames + 2, 1 }, "besom_alloc", LEAK_DEFINITE | LEAK_INDIRECT, 1, 1 },
        { { NULL, 0 }, "calloc", LEAK_DEFINITE, 1, 1 },
    };
    for (size_t index = 0; index < COUNT_OF(leaks); index++)
        require_round_trip(&leaks[index]);

    struct suppressions suppressions = { 0 };
    suppressions_read(&suppressions, path);
    for (size_t index = 0; index < COUNT_OF(leaks); index++)
        suppressions_apply(&suppressions, &leaks[index]);
    suppressions_free(&suppressions);
    free(text);
    free(file.bytes);
}
