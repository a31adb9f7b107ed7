#include "checkers/checkers.h"

#include "base/memcheck_mode.h"
#include "base/message.h"
#include "checkers/program_symbol.h"
#include "checkers/runtime_blocks.h"
#include "os/metadata.h"
#include "weak/annotations.h"

#include <stdlib.h>
#include <string.h>

typedef const char *text_function(void);
__attribute__((weak)) text_function exported_suppressions __asm__("__lsan_default_suppressions");

THREAD_LOCAL unsigned checkers_disablings;

/* Written once, at start-up. */
static bool imitates_valgrind;
static const char *default_suppressions = "";

/* The command has put Besom first. To the loader a space is a separator. */
static void leave_preload_list(void)
{
    char *list = getenv("LD_PRELOAD");
    if (list)
        memset(list, ' ', strcspn(list, ": "));
}

/* The linker exports the program's function only if it was linked with LeakSanitizer. */
static void read_default_suppressions(void)
{
    text_function *function =
        exported_suppressions
            ? exported_suppressions
            : (text_function *)program_function_named("__lsan_default_suppressions");
    const char *text = function ? function() : NULL;
    char *copy = text ? metadata_allocate(strlen(text) + 1) : NULL;
    if (copy)
        default_suppressions = memcpy(copy, text, strlen(text) + 1);
}

void checkers_init(void)
{
    const char *mode = secure_getenv(MEMCHECK_VARIABLE);
    imitates_valgrind = mode;
    if (!mode) {
        read_default_suppressions();
        return;
    }
    runtime_blocks_are_wanted = strstr(mode, MEMCHECK_FREES_RUNTIME);
    if (strstr(mode, MEMCHECK_STAYS_ALONE))
        leave_preload_list();
}

bool checkers_imitate_valgrind(void)
{
    return imitates_valgrind;
}

const char *checkers_default_suppressions(void)
{
    return default_suppressions;
}

void checkers_ignore(const void *address)
{
    struct block block;
    uint8_t state;
    if (block_find_allocated((uintptr_t)address, &block, &state) &&
        !annotations_pin(block.range.start))
        MESSAGE_ONCE("there is no memory to ignore a block, as the program asks");
}
