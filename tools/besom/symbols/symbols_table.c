#include "symbols/symbols_table.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

/* Of aliases, people know the one that is public and plain: strdup, not __GI___strdup. */
static int compare_symbols(const void *left, const void *right)
{
    const struct elf_symbol *first = left;
    const struct elf_symbol *second = right;
    int order = COMPARE(first->start, second->start);
    order = order ? order : COMPARE(second->end, first->end);
    order = order ? order : COMPARE(first->is_local, second->is_local);
    order = order ? order : COMPARE(strspn(first->name, "_"), strspn(second->name, "_"));
    order = order ? order : COMPARE(strcspn(first->name, "@"), strcspn(second->name, "@"));
    return order ? order : strcmp(first->name, second->name);
}

struct elf_symbols elf_symbols_read(Dwfl_Module *module)
{
    struct elf_symbols table = { 0 };
    int count = dwfl_module_getsymtab(module);
    for (int index = 0; index < count; index++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(module, index, &symbol, &start, &section, NULL, NULL);
        /* Without a size, a symbol would lend its name to the stripped functions after it. */
        if (!name || !*name || !symbol.st_size || section == SHN_UNDEF ||
            section == (GElf_Word)-1 || GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        ARRAY_APPEND(&table, (struct elf_symbol){ start, start + symbol.st_size, name, is_local });
    }
    ARRAY_SORT(&table, compare_symbols);
    return table;
}

struct elf_symbols elf_symbols_at(struct elf_symbols table, uint64_t address)
{
    size_t end = ranges_up_to(table.items, table.count, sizeof *table.items, address);
    if (!end)
        return (struct elf_symbols){ 0 };
    size_t first = end - 1;
    while (first && table.items[first - 1].start == table.items[first].start)
        first--;
    while (end > first && table.items[end - 1].end <= address)
        end--;
    return (struct elf_symbols){ table.items + first, end - first };
}
