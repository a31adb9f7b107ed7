/* Writes entries that outlast an edit, a rebuild and a move to another machine: they hold no lines,
 * addresses or directories. */
#include "suppressions/suppressions_rule.h"

#include "support/support.h"

#include <ctype.h>
#include <string.h>

/* The format has no escapes, so `?` stands in for each byte that would not be read back as it is,
 * or that is not safe to show. */
static void write_start(FILE *file, const char *key, const char *text, bool is_whole)
{
    size_t length = strlen(text);
    size_t shown = size_min(length, LONGEST_SUPPRESSION_LINE / 2);
    fprintf(file, "   %s", key);
    for (size_t index = 0; index < shown; index++) {
        bool is_inner_space = text[index] == ' ' && index > 0 && index < length - 1;
        bool is_plain = isgraph((unsigned char)text[index]) && !strchr("*#@", text[index]);
        fputc(is_plain || is_inner_space ? text[index] : '?', file);
    }
    fputs(shown < length || !is_whole ? "*\n" : "\n", file);
}

static void write_line(FILE *file, const char *key, const char *text)
{
    write_start(file, key, text, true);
}

/* The name that Valgrind knows it by: for an inlined function, that is the bare one. */
static const char *valgrind_name(const struct frame *frame)
{
    return frame->inlined && frame->aliases && *frame->aliases ? *frame->aliases : frame->mangled;
}

/* Valgrind knows libz.so.1 only as libz.so.1.2.13, which the next upgrade changes. */
static void write_module(FILE *file, const struct frame *frame)
{
    if (!frame->module) {
        fputs("   obj:*\n", file);
        return;
    }
    const char *name = basename(frame->module);
    const char *link = frame->module_alias ? basename(frame->module_alias) : name;
    bool is_longer = starts_with(name, link) && name[strlen(link)];
    write_start(file, strchr(frame->module, '/') ? "obj:*/" : "obj:", is_longer ? link : name,
                !is_longer);
}

static bool is_named(const struct frame *frame, const char *name)
{
    return frame->mangled && strcmp(frame->mangled, name) == 0;
}

static bool is_in_libc(const struct frame *frame)
{
    return frame->module && (strcmp(basename(frame->module), "libc.so.6") == 0 ||
                             strstr(frame->module, "/ld-linux"));
}

/* How many frames come before those with which the C library starts a program or a thread; or all,
 * if there are no others. */
static size_t count_above_start(struct frames stack)
{
    size_t count = stack.count;
    if (count > 1 && is_named(&stack.items[count - 2], "__libc_start_main"))
        count--; /* _start is in the program */
    while (count && is_in_libc(&stack.items[count - 1]))
        count--;
    return count ? count : stack.count;
}

static void write_callers(FILE *file, struct frames callers)
{
    size_t count = count_above_start(callers);
    for (size_t index = 0; index < count; index++) {
        const struct frame *frame = &callers.items[index];
        if (frame->mangled)
            write_line(file, "fun:", valgrind_name(frame));
        else
            write_module(file, frame);
        /* One location is the allocator's. */
        if (is_named(frame, "main") || index + 2 == MOST_LOCATIONS)
            return;
    }
    /* It marks the end of the stack. Its name depends on which debug files are installed. */
    if (count < callers.count)
        write_module(file, &callers.items[count]);
}

static const char *entry_title(struct frames callers)
{
    if (callers.count && callers.items[0].function)
        return callers.items[0].function;
    return callers.count && callers.items[0].module ? basename(callers.items[0].module)
                                                    : "an unknown function";
}

static void write_kinds(FILE *file, unsigned kinds)
{
    const char *before = "   match-leak-kinds: ";
    for (unsigned bit = 0; bit < LEAK_KIND_COUNT; bit++) {
        if (kinds >> bit & 1) {
            fprintf(file, "%s%s", before, leak_kind_words[bit]);
            before = ",";
        }
    }
    fputc('\n', file);
}

void suppression_write(FILE *file, const struct leak *leak)
{
    size_t skipped = count_new_frames(leak->stack);
    struct frames callers = leak->stack;
    if (skipped)
        callers = (struct frames){ callers.items + skipped, callers.count - skipped };

    fputs("{\n", file);
    write_line(file, "leak in ", entry_title(callers));
    fputs("   Memcheck:Leak\n", file);
    write_kinds(file, leak->kinds);
    if (skipped)
        fputs("   fun:_Zn?m*\n", file); /* any form of operator new */
    else if (leak->allocator)
        write_line(file, "fun:", leak->allocator);
    else
        fputs("   fun:*\n", file);
    write_callers(file, callers);
    fputs("}\n", file);
}
