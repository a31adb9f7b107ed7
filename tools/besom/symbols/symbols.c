/* A function that was compiled takes its name from the ELF symbols, which know what it is called
 * from outside; DWARF gives the functions that were inlined into it, and the lines. */
#include "symbols/symbols.h"

#include "support/progress.h"
#include "support/support.h"
#include "support/text.h"
#include "symbols/readable_name.h"
#include "symbols/symbols_file.h"
#include "symbols/symbols_source.h"
#include "symbols/symbols_table.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* One build of a file. A library that was loaded many times is still read once. */
struct build {
    struct module_identity identity; /* first, for compare_builds; its address is not used */
    struct elf_file file;            /* has no session until it is first needed */
    const char *alias;
    struct elf_symbols table;
    struct source_index *source;
    bool is_source_read, has_warned;
    void *calls; /* a search tree of the answers so far */
    struct {
        void **items; /* allocations that end with it */
        size_t count;
    } kept;
};

struct call {
    uint64_t offset;
    struct frames frames;
};

struct symbol_module {
    struct build *build;
    uint64_t load_address;
};

struct symbols {
    void *builds; /* a search tree */
    struct {
        struct symbol_module **items;
        size_t count;
    } modules;
    struct frame nowhere; /* for an address in no module */
};

static void *keep(struct build *build, void *allocation)
{
    ARRAY_APPEND(&build->kept, must_have(allocation));
    return allocation;
}

static int compare_builds(const void *left, const void *right)
{
    const struct module_identity *first = left;
    const struct module_identity *second = right;
    int order = COMPARE(first->build_id_size, second->build_id_size);
    if (!order && first->build_id_size)
        order = memcmp(first->build_id, second->build_id, first->build_id_size);
    return order ? order : strcmp(first->path, second->path);
}

static struct build *build_of(struct symbols *symbols, const struct module_identity *identity)
{
    struct build **known = tfind(identity, &symbols->builds, compare_builds);
    if (known)
        return *known;
    struct build *build = must_have(calloc(1, sizeof *build));
    size_t size = identity->build_id_size;
    build->identity.path = keep(build, strdup(identity->path));
    /* The first release recorded the loader's name alone. */
    char *real = realpath(identity->path, NULL);
    build->alias = real ? keep(build, real) : NULL;
    build->identity.build_id_size = size;
    if (size)
        build->identity.build_id = memcpy(keep(build, malloc(size)), identity->build_id, size);
    must_have(tsearch(build, &symbols->builds, compare_builds));
    return build;
}

static void build_free(void *item)
{
    struct build *build = item;
    tdestroy(build->calls, free);
    for (size_t index = 0; index < build->kept.count; index++)
        free(build->kept.items[index]);
    free(build->kept.items);
    free(build->table.items);
    source_index_free(build->source);
    dwfl_end(build->file.session);
    free(build);
}

/* Once for each build. `why` may be NULL. */
static void warn_of(struct build *build, const char *what, const char *why)
{
    if (!why || build->has_warned)
        return;
    progress_end();
    text_warn("%s %s: %s", what, build->identity.path, why);
    build->has_warned = true;
}

static struct elf_symbols build_symbols_at(struct build *build, uint64_t offset)
{
    if (!build->file.session) {
        build->file = elf_file_open(&build->identity);
        if (build->file.module)
            build->table = elf_symbols_read(build->file.module);
        warn_of(build, "no names for", build->file.problem);
    }
    return elf_symbols_at(build->table, build->file.start + offset);
}

static struct source_positions build_positions_at(struct build *build, uint64_t offset)
{
    static const char unreadable[] = "cannot read the debug information of";
    if (!build->is_source_read && build->file.module) {
        build->source = source_index_new(build->file.module);
        char *why = build->source ? NULL : elf_file_explain_no_dwarf(&build->file);
        warn_of(build, unreadable, why);
        free(why);
    }
    build->is_source_read = true;
    if (!build->source)
        return (struct source_positions){ 0 };
    struct source_positions positions =
        source_positions_at(build->source, build->file.start + offset);
    warn_of(build, unreadable, source_index_problem(build->source));
    return positions;
}

struct symbols *symbols_new(void)
{
    return must_have(calloc(1, sizeof(struct symbols)));
}

void symbols_free(struct symbols *symbols)
{
    for (size_t index = 0; index < symbols->modules.count; index++)
        free(symbols->modules.items[index]);
    free(symbols->modules.items);
    tdestroy(symbols->builds, build_free);
    free(symbols);
}

struct symbol_module *symbols_add_module(struct symbols *symbols,
                                         const struct module_identity *identity)
{
    struct symbol_module *module = must_have(malloc(sizeof *module));
    *module = (struct symbol_module){ build_of(symbols, identity), identity->load_address };
    ARRAY_APPEND(&symbols->modules, module);
    return module;
}

void symbols_set_alias(struct symbol_module *module, const char *path)
{
    struct build *build = module->build;
    if (!build->alias || strcmp(build->alias, path) != 0)
        build->alias = keep(build, strdup(path));
}

static const char *without_version(struct build *build, const char *name)
{
    const char *version = strchr(name, '@');
    return version ? keep(build, strndup(name, (size_t)(version - name))) : name;
}

static const char *whole_path(struct build *build, const struct source_position *position)
{
    const char *file = position->file;
    while (starts_with(file, "./"))
        file += 2;
    if (!file || *file == '/' || !position->directory || *position->directory != '/')
        return file;
    return keep(build, text_format("%s/%s", position->directory, file));
}

/* Where the linker has folded equal functions into one, the name must go with the lines shown. */
static const char *best_symbol(struct elf_symbols symbols, const char *in_source)
{
    for (size_t index = 0; in_source && *in_source != '_' && index < symbols.count; index++) {
        if (strcmp(symbols.items[index].name, in_source) == 0)
            return in_source;
    }
    return symbols.count ? symbols.items[0].name : in_source;
}

static const char **list_aliases(struct build *build, struct elf_symbols symbols,
                                 const char *in_source)
{
    const char **aliases = keep(build, calloc(2 * symbols.count + 2, sizeof *aliases));
    const char **next = aliases;
    for (size_t index = 0; index < symbols.count; index++) {
        const char *name = symbols.items[index].name;
        *next++ = without_version(build, name);
        if (strchr(name, '@'))
            *next++ = name;
    }
    *next = in_source;
    return aliases;
}

static struct frame frame_of(struct build *build, const struct source_position *position,
                             struct elf_symbols symbols)
{
    struct frame frame = { .aliases = list_aliases(build, symbols, position->name),
                           .module = build->identity.path,
                           .module_alias = build->alias };
    const char *name =
        best_symbol(symbols, position->linkage_name ? position->linkage_name : position->name);
    if (name) {
        frame.mangled = without_version(build, name);
        frame.function = keep(build, name_demangle(frame.mangled));
        frame.short_function = keep(build, name_shorten(frame.mangled));
    }
    frame.file = whole_path(build, position);
    frame.line = frame.file ? position->line : 0;
    return frame;
}

static struct frames look_up_call(struct build *build, uint64_t offset)
{
    /* The return address may be in the next line, or after a call that never returns, in the next
     * function. */
    struct elf_symbols symbols = build_symbols_at(build, offset - 1);
    struct source_positions positions = build_positions_at(build, offset - 1);
    if (!positions.count)
        ARRAY_APPEND(&positions, (struct source_position){ 0 });

    struct frame *frames = keep(build, calloc(positions.count, sizeof *frames));
    for (size_t depth = 0; depth < positions.count; depth++) {
        struct frame *frame = &frames[positions.count - 1 - depth];
        *frame =
            frame_of(build, &positions.items[depth], depth ? (struct elf_symbols){ 0 } : symbols);
        frame->offset = offset;
        frame->inlined = depth > 0;
    }
    free(positions.items);
    return (struct frames){ frames, positions.count };
}

static int compare_calls(const void *left, const void *right)
{
    return COMPARE(((const struct call *)left)->offset, ((const struct call *)right)->offset);
}

struct frames symbols_of_call(struct symbols *symbols, struct symbol_module *module,
                              uint64_t return_address)
{
    if (!module)
        return (struct frames){ &symbols->nowhere, 1 };
    struct build *build = module->build;
    struct call wanted = { .offset = return_address - module->load_address };
    struct call **known = tfind(&wanted, &build->calls, compare_calls);
    if (known)
        return (*known)->frames;
    struct call *call = must_have(malloc(sizeof *call));
    *call = (struct call){ wanted.offset, look_up_call(build, wanted.offset) };
    must_have(tsearch(call, &build->calls, compare_calls));
    return call->frames;
}

struct data_symbol symbols_of_data(struct symbol_module *module, uint64_t address)
{
    if (!module)
        return (struct data_symbol){ 0 };
    struct build *build = module->build;
    struct data_symbol data = { NULL, build->identity.path, address - module->load_address };
    struct elf_symbols symbols = build_symbols_at(build, data.offset);
    if (symbols.count) {
        data.name = keep(build, name_shorten(without_version(build, symbols.items[0].name)));
        data.offset -= symbols.items[0].start - build->file.start;
    }
    return data;
}
