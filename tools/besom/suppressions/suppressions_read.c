/* A line `{` opens one of Valgrind's entries, and any other line outside one is LeakSanitizer's,
 * so a file needs no declared format and may mix the two. */
#include "suppressions/suppressions_rule.h"

#include "support/files.h"
#include "support/support.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LIST_SEPARATORS ", \t"

enum { MOST_SUPPRESSIONS = 1000000, MOST_SHOWN = 60 };

/* The entries that a shared file holds for other sanitizers and for memcheck's other errors. They
 * are listed so that no mistyped entry silently does nothing. */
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
    "SizeMismatch AlignMismatch UnsafeZeroSize";

struct reader {
    const char *path;
    char *cursor; /* the rest of the file, as a string; lines are cut off it in place */
    size_t line;  /* the number of the one last cut off */
    struct suppressions *suppressions;
    bool has_warned;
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
    rule->kinds = LEAK_ANY;
    struct suppression suppression = { .name = must_have(strdup(name)),
                                       .path = must_have(strdup(reader->path)),
                                       .line = line,
                                       .rule = rule };
    ARRAY_APPEND(reader->suppressions, suppression);
    return rule;
}

/* False if it is no such line. */
static bool read_sanitizer_line(struct reader *reader, char *line, const char *own_text)
{
    const char *pattern = cut_value(line);
    if (!pattern || strcasecmp(line, "leak") != 0)
        return pattern && list_has(other_sanitizer_types, line);
    struct suppression_rule *rule = add_suppression(reader, pattern, reader->line);
    bool from_start = *pattern == '^';
    pattern += from_start;
    size_t length = strcspn(pattern, "$");
    rule->pattern = text_format("%s%.*s%s", from_start ? "" : "*", (int)length, pattern,
                                pattern[length] ? "" : "*");
    rule->own_text = own_text;
    return true;
}

/* `opened` is the line of the entry's brace. */
static char *require_line(struct reader *reader, char *line, size_t opened)
{
    if (!line || strcmp(line, "{") == 0)
        fail(reader, text_format("the entry that starts on line %zu has no closing \"}\"", opened));
    return line;
}

const char *const leak_kind_words[LEAK_KIND_COUNT] = { "definite", "indirect", "possible",
                                                       "reachable" };

const char *leak_kinds_parse(char *list, unsigned *kinds)
{
    *kinds = 0;
    for (const char *word; (word = strtok_r(list, LIST_SEPARATORS, &list));) {
        unsigned named = strcasecmp(word, "all") == 0 ? LEAK_ANY : 0;
        for (unsigned bit = 0; bit < LEAK_KIND_COUNT; bit++)
            named |= strcasecmp(word, leak_kind_words[bit]) == 0 ? 1U << bit : 0;
        if (!named && strcasecmp(word, "none") != 0)
            return word;
        *kinds |= named;
    }
    return NULL;
}

static unsigned read_kinds(const struct reader *reader, char *list)
{
    unsigned kinds;
    if (!*list)
        fail(reader, "match-leak-kinds needs a list of kinds");
    const char *unknown = leak_kinds_parse(list, &kinds);
    if (unknown)
        fail_expecting(reader, "definite, indirect, possible, reachable, all or none", unknown);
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
        /* Whether a symbol shows its version depends on which debug files are installed. But
         * after a wildcard the version may be all that tells the function from others. */
        char *version = value + strcspn(value, "@*?");
        if (*version == '@')
            *version = '\0';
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

/* Whether one letter added, dropped or changed would make it "Leak". */
static bool is_slip_for_leak(const char *type)
{
    const char *wanted = "leak";
    while (*wanted && tolower((unsigned char)*type) == *wanted)
        type++, wanted++;
    const char *next_type = type + (*type != 0);
    const char *next_wanted = wanted + (*wanted != 0);
    return strcasecmp(next_type, wanted) == 0 || strcasecmp(type, next_wanted) == 0 ||
           strcasecmp(next_type, next_wanted) == 0;
}

/* Each release of Valgrind may add some. */
static void pass_over_unknown_type(struct reader *reader, const char *type)
{
    if (!*type || type[strcspn(type, LIST_SEPARATORS)] || is_slip_for_leak(type))
        fail_expecting(reader, "\"Leak\" or another of Memcheck's errors", type);
    if (!reader->has_warned)
        text_warn("%s, line %zu: passing over Memcheck:%.*s, and any other unknown kind of error",
                  reader->path, reader->line, MOST_SHOWN, type);
    reader->has_warned = true;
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

    bool is_memchecks = list_has(tools, "Memcheck");
    if (is_memchecks && strcasecmp(type, "Leak") == 0) {
        read_leak_body(reader, add_suppression(reader, name, name_line), opened);
        return;
    }
    if (is_memchecks && !list_has(other_memcheck_types, type))
        pass_over_unknown_type(reader, type);
    while (strcmp(require_line(reader, next_line(reader), opened), "}") != 0)
        continue;
}

void suppressions_read(struct suppressions *suppressions, const char *path)
{
    struct file_contents file = file_read(path);
    char *text = must_have(realloc(file.bytes, file.size + 1));
    text[file.size] = '\0';
    if (strlen(text) != file.size)
        FAIL("%s is not a suppression file: it is binary, or UTF-16 and needs saving as UTF-8",
             path);

    struct reader reader = { path, text, 0, suppressions, false };
    for (char *line; (line = next_line(&reader));) {
        if (strcmp(line, "{") == 0)
            read_valgrind_entry(&reader);
        else if (!read_sanitizer_line(&reader, line, NULL))
            fail_expecting(&reader, "\"leak:PATTERN\", or \"{\" on a line of its own", line);
    }
    free(text);
}

static void read_own_text(struct suppressions *suppressions, const char *program)
{
    char *origin = text_format("__lsan_default_suppressions in %s", program);
    char *text = must_have(strdup(suppressions->own_text));
    struct reader reader = { origin, text, 1, suppressions, false };
    for (char *line; (line = strsep(&reader.cursor, "\n")); reader.line++) {
        line = trim(line);
        if (*line && *line != '#' && !read_sanitizer_line(&reader, line, suppressions->own_text))
            text_warn("%s, line %zu: passing over what is not \"leak:PATTERN\"", origin,
                      reader.line);
    }
    free(text);
    free(origin);
}

void suppressions_use_own(struct suppressions *suppressions, const char *text, const char *program)
{
    suppressions->own_text = NULL;
    for (size_t index = 0; text && index < suppressions->own_texts.count; index++) {
        if (strcmp(suppressions->own_texts.items[index], text) == 0)
            suppressions->own_text = suppressions->own_texts.items[index];
    }
    if (!text || suppressions->own_text)
        return;
    char *copy = must_have(strdup(text));
    ARRAY_APPEND(&suppressions->own_texts, copy);
    suppressions->own_text = copy;
    read_own_text(suppressions, program);
}

struct suppressions suppressions_borrow(const struct suppressions *original)
{
    struct suppressions copy = { .borrowed_count = original->count };
    for (size_t index = 0; index < original->count; index++)
        ARRAY_APPEND(&copy, original->items[index]);
    return copy;
}

void suppressions_free(struct suppressions *suppressions)
{
    for (size_t index = suppressions->borrowed_count; index < suppressions->count; index++) {
        struct suppression_rule *rule = suppressions->items[index].rule;
        for (size_t location = 0; location < rule->locations.count; location++)
            free(rule->locations.items[location].pattern);
        free(rule->locations.items);
        free(rule->pattern);
        free(rule);
        free(suppressions->items[index].name);
        free(suppressions->items[index].path);
    }
    for (size_t index = 0; index < suppressions->own_texts.count; index++)
        free(suppressions->own_texts.items[index]);
    free(suppressions->own_texts.items);
    free(suppressions->items);
    *suppressions = (struct suppressions){ 0 };
}
