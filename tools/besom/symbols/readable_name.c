/* A long name loses what says least first: its return type, then its template arguments from the
 * innermost outwards, then its parameters, and only then its middle. */
#include "symbols/readable_name.h"

#include "support/support.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty's header declares one that clashes with glibc's */
#include <libiberty/demangle.h>

#define GAP "..."

/* Arguments that are nested deeper never fit. */
enum { DEEPEST_SHOWN = 4 };

/* In order. Each is shorter than what it replaces. */
static const struct {
    const char *spelt, *known;
} familiar_forms[] = {
    { "std::__cxx11::", "std::" },
    { "std::__1::", "std::" },
    { "[abi:cxx11]", "" },
    { "std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string" },
    { "std::basic_string_view<char, std::char_traits<char> >", "std::string_view" },
    { "std::string >", "std::string>" },
};

bool name_is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

/* A compiler's suffix for a part or copy of a function, or for a function's static variable. */
static bool is_compiler_suffix(const char *text)
{
    static const char *const suffixes[] = { ".cold",       ".constprop.", ".isra.",   ".llvm.",
                                            ".localalias", ".lto_priv.",  ".__uniq.", ".part." };
    for (size_t index = 0; index < COUNT_OF(suffixes); index++) {
        if (starts_with(text, suffixes[index]))
            return true;
    }
    return text[0] == '.' && isdigit((unsigned char)text[1]);
}

/* In a Rust symbol two dots stand for "::". */
static char *without_suffix(const char *symbol)
{
    const char *dot = strchrnul(symbol, '.');
    while (*dot && (dot == symbol || dot[-1] == '.' || !is_compiler_suffix(dot)))
        dot = strchrnul(dot + 1, '.');
    return must_have(strndup(symbol, (size_t)(dot - symbol)));
}

static char *demangle(const char *symbol, int options)
{
    char *bare = without_suffix(symbol);
    char *name =
        name_is_mangled(bare) ? cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | options) : NULL;
    if (!name)
        return bare;
    free(bare);
    return name;
}

char *name_demangle(const char *symbol)
{
    return demangle(symbol, 0);
}

static char *in_familiar_form(char *name)
{
    for (size_t index = 0; index < COUNT_OF(familiar_forms); index++) {
        const char *spelt = familiar_forms[index].spelt;
        char *end = name;
        for (const char *rest = name; *rest;) {
            if (*rest == *spelt && starts_with(rest, spelt)) {
                end =
                    mempcpy(end, familiar_forms[index].known, strlen(familiar_forms[index].known));
                rest += strlen(spelt);
            } else {
                *end++ = *rest++;
            }
        }
        *end = '\0';
    }
    return name;
}

/* How many bytes from here on belong together, so that no bracket among them counts as one. */
static size_t token_length(const char *text)
{
    static const char *const tokens[] = {
        "operator<=>", "operator<<", "operator<", "operator>>",
        "operator>",   "operator()", "->",        "(anonymous namespace)",
    };
    for (size_t index = 0; index < COUNT_OF(tokens); index++) {
        if (*text == *tokens[index] && starts_with(text, tokens[index]))
            return strlen(tokens[index]);
    }
    return 1;
}

/* The bracket that closes this one, or the end. Within parentheses `>` may be a comparison. */
static const char *closing_bracket(const char *open)
{
    size_t parentheses = 0;
    size_t angles = 0;
    for (; *open; open += token_length(open)) {
        if (token_length(open) > 1)
            continue;
        parentheses = size_excess(parentheses + (*open == '('), *open == ')');
        if (!parentheses)
            angles = size_excess(angles + (*open == '<'), *open == '>');
        if (!parentheses && !angles)
            break;
    }
    return open;
}

/* Rust's `<Type as Trait>::method` and `<impl Type>` are the name itself. */
static bool opens_arguments(const char *name, const char *at)
{
    return *at == '<' && at > name && !starts_with(at, "<impl ");
}

/* Leaves out the template arguments that are nested deeper than `shown`. */
static char *with_gaps(const char *name, size_t shown, bool hides_parameters)
{
    const char *open_until[DEEPEST_SHOWN];
    size_t depth = 0;
    char *result = array_new(strlen(name) + 1, 1);
    char *end = result;
    for (const char *at = name; *at;) {
        size_t length = token_length(at);
        bool is_template = length == 1 && opens_arguments(name, at);
        bool is_hidden =
            is_template ? depth == shown : length == 1 && *at == '(' && hides_parameters;
        const char *close = is_template || is_hidden ? closing_bracket(at) : at;
        while (depth && at >= open_until[depth - 1])
            depth--;
        end = mempcpy(end, at, length);
        at += length;
        if (is_hidden && close > at + strlen(GAP)) {
            end = stpcpy(end, GAP);
            at = close;
        } else if (is_template && !is_hidden) {
            open_until[depth++] = close;
        }
    }
    return result;
}

static bool is_inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The function's own name is at the end. */
static char *without_middle(char *name)
{
    size_t length = strlen(name);
    if (length <= LONGEST_SHORT_NAME)
        return name;
    size_t head = LONGEST_SHORT_NAME / 3;
    const char *tail = name + length - (LONGEST_SHORT_NAME - head - strlen(GAP));
    while (head && is_inside_character(name[head]))
        head--;
    while (is_inside_character(*tail))
        tail++;
    char *result = text_format("%.*s" GAP "%s", (int)head, name, tail);
    free(name);
    return result;
}

char *name_shorten(const char *symbol)
{
    char *name = in_familiar_form(demangle(symbol, DMGL_RET_DROP));
    char *result = must_have(strdup(name));
    for (size_t step = 0; step <= DEEPEST_SHOWN + 1 && strlen(result) > LONGEST_SHORT_NAME;
         step++) {
        free(result);
        result = with_gaps(name, size_excess(DEEPEST_SHOWN, step), step > DEEPEST_SHOWN);
    }
    free(name);
    return without_middle(result);
}
