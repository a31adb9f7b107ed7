/* Two levels of sorted address ranges: the file's units, and each unit's functions once it is
 * asked about. libdw's own look-ups need .debug_aranges, which clang leaves out, and walk a unit
 * again for each address. */
#include "symbols/symbols_source.h"

#include "support/support.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>

enum { DEEPEST_NESTING = 1024 };

struct code_range {
    uint64_t start, end; /* first, for ranges_up_to */
    Dwarf_Die owner;
    struct code_ranges *functions; /* of a unit; all of its ranges share them */
};

struct code_ranges {
    struct code_range *items;
    size_t count;
    uint64_t discarded_end; /* how far the longest that the linker discarded would reach */
    bool is_read;
};

struct source_index {
    Dwarf_Addr bias; /* libdwfl's addresses less DWARF's */
    struct code_ranges units;
    struct {
        struct code_ranges **items;
        size_t count;
    } function_lists;
    const char *problem;
};

static void add_ranges(struct code_ranges *ranges, Dwarf_Die *owner, struct code_ranges *functions)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(owner, next, &base, &start, &end)) > 0;) {
        /* The linker leaves what it has discarded at address 0 or 1, over code that it kept. */
        if (start > 1 && start < end)
            ARRAY_APPEND(ranges, (struct code_range){ start, end, *owner, functions });
        else if (start <= 1)
            ranges->discarded_end = size_max(ranges->discarded_end, end);
    }
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct code_range *)left)->start,
                   ((const struct code_range *)right)->start);
}

static struct code_range *range_at(const struct code_ranges *ranges, uint64_t address)
{
    size_t count = ranges_up_to(ranges->items, ranges->count, sizeof *ranges->items, address);
    return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}

static bool lacks_common_file(Dwarf *dwarf)
{
    const char *name;
    const void *build_id;
    return dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id) > 0 && !dwarf_getalt(dwarf);
}

struct source_index *source_index_new(Dwfl_Module *module)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf)
        return NULL;
    struct source_index *index = must_have(calloc(1, sizeof *index));
    index->bias = bias;
    Dwarf_Die root;
    int status;
    for (Dwarf_CU *unit = NULL;
         (status = dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL)) == 0;) {
        if (!root.addr || dwarf_tag(&root) == DW_TAG_invalid) {
            index->problem = "a unit is damaged, or too new for this libdw";
            continue;
        }
        struct code_ranges *functions = must_have(calloc(1, sizeof *functions));
        ARRAY_APPEND(&index->function_lists, functions);
        add_ranges(&index->units, &root, functions);
    }
    if (status < 0)
        index->problem = dwarf_errmsg(-1);
    if (lacks_common_file(dwarf))
        index->problem = "the file that its .gnu_debugaltlink names is missing";
    ARRAY_SORT(&index->units, compare_ranges);
    return index;
}

void source_index_free(struct source_index *index)
{
    if (!index)
        return;
    for (size_t unit = 0; unit < index->function_lists.count; unit++) {
        free(index->function_lists.items[unit]->items);
        free(index->function_lists.items[unit]);
    }
    free(index->function_lists.items);
    free(index->units.items);
    free(index);
}

const char *source_index_problem(const struct source_index *index)
{
    return index->problem;
}

/* Functions also lie within namespaces, classes and other functions. */
static void add_functions(struct code_ranges *functions, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die child;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            add_ranges(functions, &child, NULL);
        add_functions(functions, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static struct code_range *function_at(struct source_index *index, struct code_range *unit,
                                      uint64_t address)
{
    if (!unit->functions->is_read) {
        /* Under -gsplit-dwarf the functions are in a .dwo file. */
        Dwarf_Die split = { 0 };
        uint8_t type = 0;
        dwarf_cu_info(unit->owner.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        if (type == DW_UT_skeleton && !split.addr)
            index->problem =
                "a .dwo file is missing or of another build, and inlined calls with it";
        Dwarf_Lines *lines;
        size_t count;
        if (dwarf_hasattr(&unit->owner, DW_AT_stmt_list) &&
            dwarf_getsrclines(&unit->owner, &lines, &count) != 0)
            index->problem = dwarf_errmsg(-1);
        add_functions(unit->functions, split.addr ? &split : &unit->owner, 0);
        ARRAY_SORT(unit->functions, compare_ranges);
        unit->functions->is_read = true;
    }
    return range_at(unit->functions, address);
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : otherwise;
}

static struct source_position position_in(Dwarf_Die *function)
{
    const char *linkage_name = string_of(function, DW_AT_linkage_name);
    return (struct source_position){
        .name = string_of(function, DW_AT_name),
        .linkage_name = linkage_name ? linkage_name : string_of(function, DW_AT_MIPS_linkage_name),
    };
}

static void set_to_call_site(struct source_position *position, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        position->file =
            dwarf_filesrc(files, number_of(call, DW_AT_call_file, SIZE_MAX), NULL, NULL);
    position->line = (unsigned)number_of(call, DW_AT_call_line, 0);
}

static void set_to_address(struct source_position *position, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        position->file = dwarf_linesrc(line, NULL, NULL);
        position->line = (unsigned)number;
    }
}

/* The inlined call that holds the address, directly in the scope or in a block of it. */
static bool find_inlined(Dwarf_Die *scope, uint64_t address, Dwarf_Die *call, unsigned depth)
{
    Dwarf_Die child;
    if (depth == DEEPEST_NESTING || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *call = child;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(&child, address, call, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

struct source_positions source_positions_at(struct source_index *index, uint64_t address)
{
    struct source_positions positions = { 0 };
    address -= index->bias;
    struct code_range *unit = range_at(&index->units, address);
    if (!unit)
        return positions;
    struct code_range *function = function_at(index, unit, address);
    struct source_position position = { 0 };
    if (function) {
        Dwarf_Die scope = function->owner;
        position = position_in(&scope);
        while (find_inlined(&scope, address, &scope, 0)) {
            set_to_call_site(&position, &unit->owner, &scope);
            ARRAY_APPEND(&positions, position);
            position = position_in(&scope);
        }
    }
    /* libdw mixes the lines of discarded code in with the real ones, so give none there. */
    if (address >= unit->functions->discarded_end)
        set_to_address(&position, &unit->owner, address);
    ARRAY_APPEND(&positions, position);
    for (size_t each = 0; each < positions.count; each++)
        positions.items[each].directory = string_of(&unit->owner, DW_AT_comp_dir);
    return positions;
}
