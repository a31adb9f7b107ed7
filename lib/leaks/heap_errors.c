#include "leaks/heap_errors.h"

#include "leaks/sites.h"
#include "os/metadata.h"

/* Beyond these, one of each kind stands for all the rest, with no stacks. */
enum { DISTINCT_MOST = 1000, ENTRIES = DISTINCT_MOST + SNAPSHOT_ERROR_KINDS };

/* Two threads may add the same error, which the command then takes for one. */
struct table {
    _Atomic size_t claimed; /* entries before DISTINCT_MOST, though it may pass that */
    atomic_bool has_news;   /* set after an entry is published */
    struct entry {
        struct snapshot_heap_error error;
        _Atomic uint64_t count; /* publishes `error` */
        atomic_bool is_told;
    } entries[ENTRIES];
};

PER_PROCESS static struct table *_Atomic table; /* set once, at the first error */

static bool create_table(void)
{
    struct table *none = NULL;
    struct table *created = metadata_allocate(sizeof *created);
    if (created && !atomic_compare_exchange_strong(&table, &none, created))
        metadata_free(created, sizeof *created);
    return table;
}

static uint32_t stack_of(uint32_t site)
{
    return site == SITE_OWN ? 0 : site;
}

static bool are_alike(const struct snapshot_heap_error *first,
                      const struct snapshot_heap_error *second)
{
    return first->kind == second->kind && first->stack == second->stack &&
           first->allocation_stack == second->allocation_stack &&
           first->free_stack == second->free_stack;
}

static struct entry *entry_for(struct snapshot_heap_error *error)
{
    for (size_t index = 0; index < size_min(table->claimed, DISTINCT_MOST); index++)
        if (table->entries[index].count && are_alike(&table->entries[index].error, error))
            return &table->entries[index];
    size_t index = table->claimed++;
    if (index < DISTINCT_MOST)
        return &table->entries[index];
    error->stack = error->allocation_stack = error->free_stack = 0;
    return &table->entries[DISTINCT_MOST + error->kind];
}

void heap_errors_add(struct snapshot_heap_error error)
{
    if (!table && !create_table())
        message_abort("a heap error at %#lx, and no memory to record it", error.address);
    error.stack = stack_of(error.stack);
    error.allocation_stack = stack_of(error.allocation_stack);
    error.free_stack = stack_of(error.free_stack);
    struct entry *entry = entry_for(&error);
    if (!entry->count)
        entry->error = error;
    if (!entry->count++)
        table->has_news = true;
}

bool heap_errors_have_news(void)
{
    return table && table->has_news;
}

bool heap_errors_exist(void)
{
    return table;
}

static void visit_entry(const struct entry *entry, heap_error_visitor *visit, void *context)
{
    struct snapshot_heap_error error = entry->error;
    error.count = entry->count;
    visit(&error, context);
}

void heap_errors_visit(heap_error_visitor *visit, void *context)
{
    for (size_t index = 0; table && index < ENTRIES; index++)
        if (table->entries[index].count)
            visit_entry(&table->entries[index], visit, context);
}

void heap_errors_take_news(heap_error_visitor *visit, void *context)
{
    bool has_news = table && atomic_exchange(&table->has_news, false);
    for (size_t index = 0; has_news && index < ENTRIES; index++)
        if (table->entries[index].count && !atomic_exchange(&table->entries[index].is_told, true))
            visit_entry(&table->entries[index], visit, context);
}
