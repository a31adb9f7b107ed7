/* A line `{` opens one of Valgrind's entries, and any other line outside one is LeakSanitizer's,
 * so a file needs no declared format and may mix the two. */
#include "suppressions/suppressions_rule.h"

#include "support/files.h"
#include "support/support.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LIST_SEPARATORS ", \t"

enum { MOST_SUPPRESSIONS = 1000000, MOST_SHOWN = 60 };

/* The entries that a shared file holds for other sanitizers and for memcheck's other errors. They
 * are listed so that a mistyped `leak` is an error, not an entry that silently does nothing. */
static const char other_sanitizer_types[] =
    "interceptor_name interceptor_via_fun interceptor_via_lib odr_violation alloc_dealloc_mismatch "
    "race race_top mutex thread signal deadlock called_from_lib call-stack-contains "
    "function-name-matches undefined null nullability-assign pointer-overflow alignment "
    "object-size signed-integer-overflow unsigned-integer-overflow integer-divide-by-zero "
    "float-divide-by-zero invalid-builtin-use invalid-objc-cast implicit-conversion "
    "implicit-unsigned-integer-truncation implicit-signed-integer-truncation "
    "implicit-integer-sign-change implicit-signed-integer-truncation-or-sign-change shift-base "
    "shift-exponent bounds local-bounds unreachable return vla-bound float-cast-overflow bool enum "
    "function returns-nonnull-attribute nullability-return nonnull-attribute nullability-arg vptr "
    "vptr_check cfi";
static const char other_memcheck_types[] =
    "Addr1 Addr2 Addr4 Addr8 Addr16 Addr32 Value0 Value1 Value2 Value4 Value8 Value16 Value32 Cond "
    "Param Free Jump Overlap User CoreMem Mempool FishyValue ReallocZero BadAlign BadSize "
    "SizeMismatch AlignMismatch";

struct reader {
    const char *path;
    char *cursor; /* the rest of the file, as a string; lines are cut off it in place */
    size_t line;  /* the number of the one last cut off */
    struct suppressions *suppressions;
};

__attribute__((noreturn)) static void fail(const struct reader *reader, const char *why)
{
    FAIL("%s, line %zu: %s", reader->path, reader->line, why);
}

__attribute__((noreturn)) static void fail_expecting(const struct reader *reader,
                                                     const char *expected, const char *found)
{
    char shown[MOST_SHOWN + 1] = { 0 };
    for (size_t index = 0; index < MOST_SHOWN && found[index]; index++)
        shown[index] = isprint((unsigned char)found[index]) ? found[index] : '?';
    fail(reader, text_format("expected %s, but found \"%s%s\"", expected, shown,
                             strlen(found) > MOST_SHOWN ? "..." : ""));
}

/* The length of the blank that the text starts with. Text pasted from a page has no-break spaces,
 * and files that were joined have a byte-order mark in the middle. */
static size_t blank_length(const char *text)
{
    if (starts_with(text, BYTE_ORDER_MARK))
        return 3;
    return starts_with(text, "\xc2\xa0") ? 2 : isspace((unsigned char)*text) != 0;
}

static char *trim(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    char *end = text;
    for (char *byte = text; *byte;) {
        size_t blank = blank_length(byte);
        byte += blank ? blank : 1;
        end = blank ? end : byte;
    }
    *end = '\0';
    return text;
}

/* The next line that is neither blank nor a comment, trimmed, or NULL at the end. */
static char *next_whole_line(struct reader *reader)
{
    while (*reader->cursor) {
        char *line = reader->cursor;
        size_t length = strcspn(line, "\r\n");
        reader->cursor += length + strspn(line + length, "\r");
        reader->cursor += *reader->cursor == '\n';
        reader->line++;
        line[length] = '\0';
        if (length > LONGEST_SUPPRESSION_LINE)
            fail(reader, "the line is over the limit of 65536 bytes");
        line = trim(line);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

/* The same, without a comment at its end. In a C++ name such as {lambda()#1}, no blank comes
 * before the sign. */
static char *next_line(struct reader *reader)
{
    char *line = next_whole_line(reader);
    for (char *byte = line; byte && *byte; byte++) {
        if (isblank((unsigned char)byte[0]) && byte[1] == '#') {
            *byte = '\0';
            return trim(line);
        }
    }
    return line;
}

/* Cuts "key: value" in two, leaving the key in `line`. NULL if it has no colon. */
static char *cut_value(char *line)
{
    char *colon = strchr(line, ':');
    if (!colon)
        return NULL;
    *colon = '\0';
    trim(line);
    return trim(colon + 1);
}

static bool list_has(const char *list, const char *word)
{
    for (size_t length; *list; list += length + strspn(list + length, LIST_SEPARATORS)) {
        length = strcspn(list, LIST_SEPARATORS);
        if (length && strncasecmp(list, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

static struct suppression_rule *add_suppression(struct reader *reader, const char *name,
                                                size_t line)
{
    if (reader->suppressions->count == MOST_SUPPRESSIONS)
        fail(reader, "there are more than the limit of 1000000 suppressions");
    struct suppression_rule *rule = must_have(calloc(1, sizeof *rule));
    rule->kinds = LEAK_DEFINITE | LEAK_INDIRECT;
    struct suppression suppression = {
        .name = must_have(strdup(name)), .path = reader->path, .line = line, .rule = rule
    };
    ARRAY_APPEND(reader->suppressions, suppression);
    return rule;
}

static void read_sanitizer_line(struct reader *reader, char *line)
{
    const char *pattern = cut_value(line);
    if (pattern && list_has(other_sanitizer_types, line))
        return;
    if (!pattern || strcasecmp(line, "leak") != 0)
        fail_expecting(reader, "\"leak:PATTERN\", or \"{\" on a line of its own", line);
    struct suppression_rule *rule = add_suppression(reader, pattern, reader->line);
    bool from_start = *pattern == '^';
    pattern += from_start;
    size_t length = strcspn(pattern, "$");
    rule->pattern = text_format("%s%.*s%s", from_start ? "" : "*", (int)length, pattern,
                                pattern[length] ? "" : "*");
}

/* `opened` is the line of the entry's brace. */
static char *require_line(struct reader *reader, char *line, size_t opened)
{
    if (!line || strcmp(line, "{") == 0)
        fail(reader, text_format("the entry that starts on line %zu has no closing \"}\"", opened));
    return line;
}

static unsigned read_kinds(const struct reader *reader, char *list)
{
    unsigned kinds = 0;
    if (!*list)
        fail(reader, "match-leak-kinds needs a list of kinds");
    for (const char *kind; (kind = strtok_r(list, LIST_SEPARATORS, &list));) {
        if (!list_has("definite indirect possible reachable all none", kind))
            fail_expecting(reader, "definite, indirect, possible, reachable, all or none", kind);
        kinds |= list_has("definite all", kind) ? LEAK_DEFINITE : 0;
        kinds |= list_has("indirect all", kind) ? LEAK_INDIRECT : 0;
    }
    return kinds;
}

static unsigned read_line_number(const struct reader *reader, const char *digits)
{
    size_t length = strspn(digits, "0123456789");
    if (!length || length > 9 || digits[length])
        fail_expecting(reader, "a line number after the file's name", digits);
    return (unsigned)strtoul(digits, NULL, 10);
}

static struct location read_location(const struct reader *reader, const char *key, char *value)
{
    struct location location = { .type = LOCATION_ANY_FRAMES };
    if (!value && strcmp(key, "...") == 0)
        return location;
    if (value && strcasecmp(key, "fun") == 0) {
        location.type = LOCATION_FUNCTION;
        /* Whether a symbol shows its version depends on which debug files are installed. */
        value[strcspn(value, "@")] = '\0';
    } else if (value && strcasecmp(key, "obj") == 0) {
        location.type = LOCATION_OBJECT;
    } else if (value && strcasecmp(key, "src") == 0) {
        location.type = LOCATION_SOURCE;
        const char *digits = cut_value(value);
        location.line = digits ? read_line_number(reader, digits) : 0;
    } else {
        fail_expecting(reader, "\"fun:\", \"obj:\", \"src:\", \"...\" or \"}\"", key);
    }
    location.pattern = must_have(strdup(value));
    return location;
}

static void read_leak_body(struct reader *reader, struct suppression_rule *rule, size_t opened)
{
    bool names_a_frame = false;
    for (char *line; strcmp(line = require_line(reader, next_line(reader), opened), "}") != 0;) {
        char *value = cut_value(line);
        if (value && !rule->locations.count && strcasecmp(line, "match-leak-kinds") == 0) {
            rule->kinds = read_kinds(reader, value);
            continue;
        }
        if (rule->locations.count == MOST_LOCATIONS)
            fail(reader, "the entry is over the limit of 500 frames");
        struct location location = read_location(reader, line, value);
        ARRAY_APPEND(&rule->locations, location);
        names_a_frame |= location.type != LOCATION_ANY_FRAMES;
    }
    if (!names_a_frame)
        fail(reader, "an entry needs at least one \"fun:\", \"obj:\" or \"src:\" line");
}

static void read_valgrind_entry(struct reader *reader)
{
    size_t opened = reader->line;
    const char *name = require_line(reader, next_whole_line(reader), opened);
    size_t name_line = reader->line;
    if (strcmp(name, "}") == 0)
        fail(reader, "the entry is empty");
    char *tools = require_line(reader, next_line(reader), opened);
    const char *type = cut_value(tools);
    if (!type || list_has("fun obj src match-leak-kinds", tools))
        fail_expecting(reader, "a line with the entry's name, and then \"Memcheck:Leak\"", tools);

    if (!list_has(tools, "Memcheck") || list_has(other_memcheck_types, type)) {
        while (strcmp(require_line(reader, next_line(reader), opened), "}") != 0)
            continue;
    } else if (strcasecmp(type, "Leak") == 0) {
        read_leak_body(reader, add_suppression(reader, name, name_line), opened);
    } else {
        fail_expecting(reader, "\"Leak\" or another of Memcheck's errors", type);
    }
}

void suppressions_read(struct suppressions *suppressions, const char *path)
{
    struct file_contents file = file_read(path);
    char *text = must_have(realloc(file.bytes, file.size + 1));
    text[file.size] = '\0';
    if (strlen(text) != file.size)
        FAIL("%s is not a suppression file: it is binary, or UTF-16 and needs saving as UTF-8",
             path);

    struct reader reader = { path, text, 0, suppressions };
    for (char *line; (line = next_line(&reader));) {
        if (strcmp(line, "{") == 0)
            read_valgrind_entry(&reader);
        else
            read_sanitizer_line(&reader, line);
    }
    free(text);
}

void suppressions_free(struct suppressions *suppressions)
{
    for (size_t index = 0; index < suppressions->count; index++) {
        struct suppression_rule *rule = suppressions->items[index].rule;
        for (size_t location = 0; location < rule->locations.count; location++)
            free(rule->locations.items[location].pattern);
        free(rule->locations.items);
        free(rule->pattern);
        free(rule);
        free(suppressions->items[index].name);
    }
    free(suppressions->items);
    *suppressions = (struct suppressions){ 0 };
}
