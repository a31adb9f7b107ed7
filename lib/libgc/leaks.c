/* Leak finding: each object that a collection reclaims is reported. The allocation lock guards it.
 */
#include "libgc/kinds.h"

enum { LISTED_MOST = 40, TYPE_TEXT_BYTES = 40 };

static struct {
    size_t count, bytes;
    struct leak {
        uintptr_t hidden; /* complemented, so that it keeps nothing */
        struct origin origin;
        char type[TYPE_TEXT_BYTES + 1];
    } listed[LISTED_MOST];
} leaks;

static void note(const struct block_facts *object, void *unused)
{
    (void)unused;
    struct origin origin = debug_origin_of(object);
    leaks.bytes += origin.size;
    if (leaks.count < LISTED_MOST) {
        struct leak *leak = &leaks.listed[leaks.count];
        uintptr_t address = object->start + (origin.file ? GC_debug_header_size : 0);
        *leak = (struct leak){ ~address, origin, "" };
        if (kind_of(object)->describe)
            kind_of(object)->describe((void *)address, leak->type);
    }
    STORE_RELAXED(leaks.count, leaks.count + 1);
}

void leaks_note(void)
{
    bridge.visit_guests_in_pause(false, note, NULL);
}

static void print(const struct leak *leak)
{
    GC_err_printf("besom:   %p, %zu bytes", (void *)~leak->hidden, leak->origin.size);
    if (leak->type[0])
        GC_err_printf(", %s", leak->type);
    if (leak->origin.file)
        GC_err_printf(", from %s:%d", leak->origin.file, leak->origin.line);
    GC_err_printf("\n");
}

void leaks_report(void)
{
    if (!LOAD_RELAXED(leaks.count))
        return;
    bool entered = allocation_lock_insist();
    size_t count = leaks.count;
    if (count)
        GC_err_printf("besom: leaked objects: %zu, of %zu bytes in all\n", count, leaks.bytes);
    for (size_t i = 0; i < size_min(count, LISTED_MOST); i++)
        print(&leaks.listed[i]);
    STORE_RELAXED(leaks.count, 0);
    leaks.bytes = 0;
    allocation_lock_leave(entered);
    if (count && wishes.aborts_on_leak)
        abort_program("the program has leaked, and GC_ABORT_ON_LEAK is set");
}
