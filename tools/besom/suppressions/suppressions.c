/* Matches suppressions against a stack. They were written for stacks as Valgrind and LeakSanitizer
 * see them, with their own allocators on top, so those frames are made up here. */
#include "suppressions/suppressions_rule.h"

#include "arch/processor.h"
#include "support/support.h"

#include <string.h>

#define VALGRIND_OBJECT "/usr/libexec/valgrind/vgpreload_memcheck-" ARCH_DEBIAN_NAME "-linux.so"
#define VALGRIND_SOURCE "vg_replace_malloc.c"
#define VALGRIND_UNKNOWN "???"

/* The frames that one or another version of Valgrind shows for a call, innermost first. */
static const struct allocator_view {
    const char *called, *shown[2];
} allocator_views[] = {
    { "malloc", { "malloc" } },
    { "calloc", { "calloc" } },
    { "realloc", { "realloc" } },
    { "realloc", { "malloc" } }, /* of NULL */
    { "realloc", { "malloc", "realloc" } },
    { "reallocarray", { "reallocarray" } },
    { "reallocarray", { "realloc" } },
    { "reallocarray", { "malloc" } },
    { "memalign", { "memalign" } },
    { "posix_memalign", { "posix_memalign" } },
    { "posix_memalign", { "memalign", "posix_memalign" } },
    { "aligned_alloc", { "aligned_alloc" } },
    { "aligned_alloc", { "memalign" } },
    { "valloc", { "valloc" } },
    { "valloc", { "memalign" } },
    { "valloc", { "memalign", "valloc" } },
};

/* Valgrind's names for frames that a program outside it has under others. */
static const struct {
    const char *real, *shown;
} renamed_frames[] = {
    { "_start", "(below main)" },
    { "__libc_start_main", "(below main)" },
    { "__libc_start_call_main", "(below main)" },
    { "clone3", "clone" },
    { "__clone3", "clone" },
};

/* Made-up frames on top of real ones. */
struct view {
    struct frame top[2];
    size_t top_count;
    struct frames rest;
};

/* Only the last `*` is ever tried again, so the cost is at most the product of the lengths.
 * `any` is the character that stands for any one, or 0. */
static bool text_matches(const char *pattern, const char *text, char any)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text || (any && *pattern == any)) {
            pattern++, text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

/* The standard forms only: a program's own placement new is a frame like any other. */
static bool is_operator_new(const char *name)
{
    if (!starts_with(name, "_Znwm") && !starts_with(name, "_Znam"))
        return false;
    const char *rest = name + strlen("_Znwm");
    return !*rest || starts_with(rest, "St11align_val_t") || starts_with(rest, "RKSt9nothrow_t");
}

size_t count_new_frames(struct frames stack)
{
    size_t count = 0;
    while (count < stack.count && is_operator_new(stack.items[count].mangled))
        count++;
    return count;
}

static bool sanitizer_matches_text(const char *pattern, const char *text)
{
    return text && *text && text_matches(pattern, text, 0);
}

static bool sanitizer_matches(const char *pattern, const struct leak *leak)
{
    if (!count_new_frames(leak->stack) &&
        sanitizer_matches_text(pattern, leak->allocator ? leak->allocator : "malloc"))
        return true;
    for (size_t index = 0; index < leak->stack.count; index++) {
        const struct frame *frame = &leak->stack.items[index];
        if (sanitizer_matches_text(pattern, frame->module ? frame->module : "<unknown module>") ||
            sanitizer_matches_text(pattern, frame->module_alias) ||
            sanitizer_matches_text(pattern, frame->function) ||
            sanitizer_matches_text(pattern, frame->file))
            return true;
        for (const char *const *alias = frame->aliases; alias && *alias; alias++) {
            /* An alias in C++ is mangled or lacks its scope, and that tool shows neither. */
            if (!starts_with(frame->mangled, "_Z") && !strchr(*alias, '@') &&
                sanitizer_matches_text(pattern, *alias))
                return true;
        }
    }
    return false;
}

static bool function_matches(const char *pattern, const struct frame *frame)
{
    if (text_matches(pattern, frame->mangled ? frame->mangled : VALGRIND_UNKNOWN, '?'))
        return true;
    for (const char *const *alias = frame->aliases; alias && *alias; alias++) {
        if (text_matches(pattern, *alias, '?'))
            return true;
    }
    for (size_t index = 0; frame->mangled && index < COUNT_OF(renamed_frames); index++) {
        if (*frame->mangled == *renamed_frames[index].real &&
            strcmp(frame->mangled, renamed_frames[index].real) == 0)
            return text_matches(pattern, renamed_frames[index].shown, '?');
    }
    return false;
}

static bool object_matches(const char *pattern, const struct frame *frame)
{
    if (frame->module && strcmp(frame->module, VALGRIND_OBJECT) == 0 &&
        strstr(pattern, "vgpreload_memcheck"))
        return true; /* wherever Valgrind was installed */
    return text_matches(pattern, frame->module ? frame->module : VALGRIND_UNKNOWN, '?') ||
           (frame->module_alias && text_matches(pattern, frame->module_alias, '?'));
}

static bool location_matches(const struct location *location, const struct frame *frame)
{
    if (location->type == LOCATION_FUNCTION)
        return function_matches(location->pattern, frame);
    if (location->type == LOCATION_OBJECT)
        return object_matches(location->pattern, frame);
    return frame->file && text_matches(location->pattern, basename(frame->file), '?') &&
           (!location->line || location->line == frame->line);
}

/* Like text_matches, with frames for characters, except that frames may be left over. */
static bool view_matches(const struct suppression_rule *rule, const struct view *view)
{
    size_t after_dots = 0;
    size_t retry = 0;
    for (size_t next = 0, depth = 0; next < rule->locations.count;) {
        const struct location *location = &rule->locations.items[next];
        if (location->type == LOCATION_ANY_FRAMES) {
            after_dots = ++next;
            retry = depth;
            continue;
        }
        if (depth == view->top_count + view->rest.count)
            return false;
        if (location_matches(location, depth < view->top_count
                                           ? &view->top[depth]
                                           : &view->rest.items[depth - view->top_count])) {
            next++, depth++;
        } else if (after_dots) {
            next = after_dots;
            depth = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

static struct view view_of(const char *const shown[2], struct frames rest)
{
    struct view view = { .rest = rest };
    for (; view.top_count < COUNT_OF(view.top) && shown[view.top_count]; view.top_count++)
        view.top[view.top_count] = (struct frame){ .mangled = shown[view.top_count],
                                                   .module = VALGRIND_OBJECT,
                                                   .file = VALGRIND_SOURCE };
    return view;
}

/* Every way in which Valgrind might have shown one leak. */
struct views {
    struct view items[COUNT_OF(allocator_views) + 2];
    size_t count;
    char array_new[64];
};

static void views_fill(struct views *views, const struct leak *leak)
{
    struct frames stack = leak->stack;
    views->count = 0;
    for (size_t index = 0; index < COUNT_OF(allocator_views); index++) {
        if (!leak->allocator || strcmp(leak->allocator, allocator_views[index].called) == 0)
            views->items[views->count++] = view_of(allocator_views[index].shown, stack);
    }
    if (!views->count)
        views->items[views->count++] = view_of((const char *[2]){ leak->allocator }, stack);

    size_t skipped = count_new_frames(stack);
    if (skipped) {
        /* The library's new[] jumps to new, and leaves no frame to tell the two apart by. */
        const char *called = stack.items[skipped - 1].mangled;
        snprintf(views->array_new, sizeof views->array_new, "_Zna%s", called + strlen("_Znw"));
        struct frames rest = { stack.items + skipped, stack.count - skipped };
        views->items[views->count++] = view_of((const char *[2]){ called }, rest);
        views->items[views->count++] = view_of((const char *[2]){ views->array_new }, rest);
    }
}

static bool rule_matches(const struct suppression_rule *rule, const struct leak *leak,
                         const struct views *views)
{
    if (!(rule->kinds & leak->kinds))
        return false;
    if (rule->pattern)
        return sanitizer_matches(rule->pattern, leak);
    for (size_t index = 0; index < views->count; index++) {
        if (view_matches(rule, &views->items[index]))
            return true;
    }
    return false;
}

struct suppression *suppressions_apply(struct suppressions *suppressions, const struct leak *leak)
{
    struct views views;
    views_fill(&views, leak);
    for (size_t index = 0; index < suppressions->count; index++) {
        struct suppression *suppression = &suppressions->items[index];
        const char *own_text = suppression->rule->own_text;
        if ((!own_text || own_text == suppressions->own_text) &&
            rule_matches(suppression->rule, leak, &views)) {
            suppression->blocks += leak->blocks;
            suppression->bytes += leak->bytes;
            return suppression;
        }
    }
    return NULL;
}
