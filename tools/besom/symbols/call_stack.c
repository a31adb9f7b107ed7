#include "symbols/call_stack.h"

#include "support/support.h"
#include "support/text.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct frame_object {
    const struct frame *frame;
    json_t *json;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int compare_text(const char *first, const char *second)
{
    return first == second ? 0 : strcmp(or_empty(first), or_empty(second));
}

/* The optimiser may copy a call, so where the line is known the address does not count. */
int compare_frames(const struct frame *first, const struct frame *second)
{
    if (first == second)
        return 0;
    int order = COMPARE(first->line, second->line);
    if (!order && !first->line)
        order = COMPARE(first->offset, second->offset);
    order = order ? order : compare_text(first->function, second->function);
    order = order ? order : compare_text(first->file, second->file);
    return order ? order : compare_text(first->module, second->module);
}

static int compare_stacks(const void *left, const void *right)
{
    const struct call_stack *first = left;
    const struct call_stack *second = right;
    int order = COMPARE(first->count, second->count);
    for (size_t index = 0; !order && index < first->count; index++)
        order = compare_frames(first->frames[index], second->frames[index]);
    return order ? order : compare_text(first->allocator, second->allocator);
}

static int compare_frame_objects(const void *left, const void *right)
{
    return COMPARE((uintptr_t)((const struct frame_object *)left)->frame,
                   (uintptr_t)((const struct frame_object *)right)->frame);
}

static void free_frame_object(void *object)
{
    json_decref(((struct frame_object *)object)->json);
    free(object);
}

void call_stacks_free(struct call_stacks *table)
{
    tdestroy(table->stacks, free);
    tdestroy(table->frame_objects, free_frame_object);
    symbols_free(table->symbols);
}

const struct call_stack *call_stacks_find(struct call_stacks *table, const char *allocator,
                                          const struct return_address *calls, size_t count)
{
    struct call_stack *stack = must_have(malloc(sizeof *stack + count * sizeof *stack->frames));
    *stack = (struct call_stack){ table->count, allocator, 0 };
    for (size_t call = 0; call < count; call++) {
        struct frames frames =
            symbols_of_call(table->symbols, calls[call].module, calls[call].address);
        size_t room = stack->count + frames.count + (count - call - 1);
        if (frames.count > 1)
            stack = must_have(realloc(stack, sizeof *stack + room * sizeof *stack->frames));
        for (size_t index = 0; index < frames.count; index++)
            stack->frames[stack->count++] = &frames.items[index];
    }
    struct call_stack **known = must_have(tsearch(stack, &table->stacks, compare_stacks));
    if (*known == stack)
        table->count++;
    else
        free(stack);
    return *known;
}

/* Stacks share their frames' objects, or a report on many sites would take gigabytes. */
static json_t *frame_json(struct call_stacks *table, const struct frame *frame)
{
    struct frame_object **known =
        tfind(&(struct frame_object){ frame, NULL }, &table->frame_objects, compare_frame_objects);
    if (known)
        return (*known)->json;
    struct frame_object *object = must_have(malloc(sizeof *object));
    object->frame = frame;
    object->json =
        json_pack("{so so so sI so sI sb}", "function", text_json(or_empty(frame->function)),
                  "short_function", text_json(or_empty(frame->short_function)), "file",
                  text_json(or_empty(frame->file)), "line", (json_int_t)frame->line, "module",
                  text_json(or_empty(frame->module)), "offset", (json_int_t)frame->offset,
                  "inlined", frame->inlined);
    must_have(tsearch(object, &table->frame_objects, compare_frame_objects));
    return object->json;
}

json_t *call_stack_json(struct call_stacks *table, const struct call_stack *stack)
{
    json_t *frames = json_array();
    for (size_t index = 0; index < stack->count; index++)
        json_array_append(frames, frame_json(table, stack->frames[index]));
    return frames;
}

bool frame_is_main(const struct frame *frame)
{
    return compare_text(frame->function, "main") == 0;
}

char *frame_name(const struct frame *frame)
{
    if (frame->function || !frame->module)
        return text_format("%s", frame->function ? frame->function : "??");
    return text_format("%s+%#lx", basename(frame->module), frame->offset);
}

char *frame_short_name(const struct frame *frame)
{
    return frame->short_function ? text_format("%s", frame->short_function) : frame_name(frame);
}

static const char *from_working_directory(const char *path)
{
    static char directory[PATH_MAX];
    if (!*directory && !getcwd(directory, sizeof directory))
        return path;
    size_t length = strlen(directory);
    return starts_with(path, directory) && path[length] == '/' ? path + length + 1 : path;
}

char *frame_describe(const struct frame *frame)
{
    char *name = frame_short_name(frame);
    if (!frame->file && !(frame->function && frame->module))
        return name;
    char *description =
        frame->file
            ? text_format("%s at %s:%u", name, from_working_directory(frame->file), frame->line)
            : text_format("%s in %s+%#lx", name, basename(frame->module), frame->offset);
    free(name);
    return description;
}

void call_stack_print(const struct call_stack *stack, FILE *out)
{
    if (!stack->count)
        fputs("    no stack was recorded\n", out);
    for (size_t index = 0, repeats; index < stack->count; index += repeats) {
        const struct frame *frame = stack->frames[index];
        for (repeats = 1;
             index + repeats < stack->count && stack->frames[index + repeats] == frame;)
            repeats++;
        char *description = frame_describe(frame);
        text_print(out, "    #%-2zu %s%s", index, description, frame->inlined ? " (inlined)" : "");
        fprintf(out, repeats > 1 ? " (%zu times)\n" : "\n", repeats);
        free(description);
        if (frame_is_main(frame))
            break;
    }
}

void call_stack_write_folded(const struct call_stack *stack, uint64_t weight, FILE *out)
{
    for (size_t depth = stack->count; depth--;) {
        char *name = frame_name(stack->frames[depth]);
        for (char *separator = name; (separator = strchr(separator, ';'));)
            *separator = ':';
        text_print(out, "%s;", name);
        free(name);
    }
    fprintf(out, "%s %lu\n", stack->allocator ? stack->allocator : "??", weight);
}

static bool is_standard_library(const struct frame *frame)
{
    const char *module = basename(or_empty(frame->module));
    return starts_with(module, "libc.so") || starts_with(module, "libstdc++") ||
           starts_with(module, "libc++") || strstr(or_empty(frame->file), "/include/c++/") ||
           starts_with(frame->file, "/rustc/") || starts_with(frame->file, "/usr/src/rustc-");
}

const struct frame *call_stack_caller(const struct call_stack *stack)
{
    for (size_t index = 0; index < stack->count; index++) {
        if (!is_standard_library(stack->frames[index]))
            return stack->frames[index];
    }
    return stack->count ? stack->frames[0] : NULL;
}

static bool names_function(const char *function, const char *name)
{
    const char *parameters = strchrnul(function, '(');
    if (starts_with(parameters, "(anonymous"))
        parameters = strchrnul(parameters + 1, '(');
    for (const char *at = function; *name && (at = strstr(at, name)) && at <= parameters; at++) {
        if ((at == function || strchr(": ", at[-1])) && strchr("(<[", at[strlen(name)]))
            return true;
    }
    return false;
}

static bool frame_is_called(const struct frame *frame, const char *name)
{
    for (const char *const *alias = frame->aliases; alias && *alias; alias++) {
        if (strcmp(*alias, name) == 0)
            return true;
    }
    if (frame->function)
        return names_function(frame->function, name) ||
               names_function(or_empty(frame->short_function), name) ||
               compare_text(frame->mangled, name) == 0;
    char *unnamed = frame_name(frame);
    bool is_equal = strcmp(unnamed, name) == 0;
    free(unnamed);
    return is_equal;
}

bool call_stack_has_function(const struct call_stack *stack, const char *name)
{
    for (size_t index = 0; index < stack->count; index++) {
        if (frame_is_called(stack->frames[index], name))
            return true;
    }
    return stack->allocator && strcmp(stack->allocator, name) == 0;
}
