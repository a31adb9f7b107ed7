/* Random suppressions and stacks from a tiny alphabet, against a model that tries every way of
 * matching. The argument is a file that it may overwrite. */
#include "suppressions/suppressions.h"

#include "random.h"

#include <assert.h>
#include <string.h>

enum { ROUNDS = 1500, STACKS_A_ROUND = 20, LONGEST = 5 };

typedef char word[LONGEST + 3];

static struct generator generator;

static void random_text(char *text, const char *alphabet, size_t most)
{
    size_t length = 1 + random_below(&generator, most);
    for (size_t index = 0; index < length; index++)
        text[index] = alphabet[random_below(&generator, strlen(alphabet))];
    text[length] = '\0';
}

static bool glob_matches(const char *pattern, const char *text)
{
    if (*pattern == '*')
        return glob_matches(pattern + 1, text) || (*text && glob_matches(pattern, text + 1));
    if (!*pattern || !*text)
        return !*pattern && !*text;
    return (*pattern == '?' || *pattern == *text) && glob_matches(pattern + 1, text + 1);
}

/* Each list ends with an empty word. */
static bool lines_match(word *lines, word *names)
{
    if (!**lines)
        return true;
    if (strcmp(*lines, "...") == 0)
        return lines_match(lines + 1, names) || (**names && lines_match(lines, names + 1));
    return **names && glob_matches(*lines, *names) && lines_match(lines + 1, names + 1);
}

static bool sanitizer_matches_at(const char *pattern, const char *text)
{
    if (!*pattern || *pattern == '$')
        return !*pattern || !*text;
    if (*pattern == '*')
        return sanitizer_matches_at(pattern + 1, text) ||
               (*text && sanitizer_matches_at(pattern, text + 1));
    return *pattern == *text && sanitizer_matches_at(pattern + 1, text + 1);
}

static bool sanitizer_matches(const char *pattern, word *names)
{
    for (; **names; names++) {
        for (size_t start = 0; start <= (*pattern == '^' ? 0 : strlen(*names)); start++) {
            if (sanitizer_matches_at(pattern + (*pattern == '^'), *names + start))
                return true;
        }
    }
    return false;
}

static void write_entry(FILE *file, word *lines)
{
    size_t count = 1 + random_below(&generator, LONGEST);
    size_t never_dots = random_below(&generator, count);
    fputs("{\nname\nMemcheck:Leak\n", file);
    for (size_t index = 0; index < count; index++) {
        bool is_dots = index != never_dots && random_below(&generator, 2);
        if (is_dots)
            memcpy(lines[index], "...", sizeof "...");
        else
            random_text(lines[index], "xy*?", 3);
        fprintf(file, "%s%s\n", is_dots ? "" : "fun:", lines[index]);
    }
    fputs("}\n", file);
}

static void write_pattern(FILE *file, char *pattern)
{
    *pattern = '^';
    random_text(pattern + random_below(&generator, 2), "xxyy**?$", LONGEST);
    fprintf(file, "leak:%s\n", pattern);
}

/* Returns how many of the stacks were suppressed. */
static size_t check_round(const char *path, bool is_valgrind)
{
    word lines[LONGEST + 1] = { 0 };
    FILE *file = fopen(path, "w");
    if (is_valgrind)
        write_entry(file, lines);
    else
        write_pattern(file, lines[0]);
    fclose(file);
    struct suppressions suppressions = { 0 };
    suppressions_read(&suppressions, path);

    size_t suppressed = 0;
    for (int stack = 0; stack < STACKS_A_ROUND; stack++) {
        word names[LONGEST + 2] = { "x" };
        struct frame frames[LONGEST];
        size_t depth = random_below(&generator, LONGEST + 1);
        for (size_t index = 0; index < depth; index++) {
            char *name = names[index + 1];
            random_text(name, "xy", is_valgrind ? 2 : LONGEST);
            frames[index] = (struct frame){ .function = name, .mangled = name, .module = name };
        }
        struct leak leak = { { frames, depth }, names[0], LEAK_DEFINITE, 2, 30 };
        bool expected = is_valgrind ? lines_match(lines, names) : sanitizer_matches(*lines, names);
        assert((suppressions_apply(&suppressions, &leak) != NULL) == expected);
        suppressed += expected;
    }
    assert(suppressions.items[0].blocks == 2 * suppressed);
    assert(suppressions.items[0].bytes == 30 * suppressed);
    suppressions_free(&suppressions);
    return suppressed;
}

/* A matcher that tries every way, as the model does, never finishes this. */
static void check_worst_case(const char *path)
{
    enum { WILDCARDS = 60, DEPTH = 200 };
    static char name[DEPTH + 1];
    static struct frame frames[DEPTH];
    memset(name, 'x', DEPTH);
    for (size_t index = 0; index < DEPTH; index++)
        frames[index] = (struct frame){ .function = name, .mangled = name };

    FILE *file = fopen(path, "w");
    fputs("leak:", file);
    for (int index = 0; index < WILDCARDS; index++)
        fputs("*x", file);
    fputs("y\n{\nname\nMemcheck:Leak\n", file);
    for (int index = 0; index < WILDCARDS; index++)
        fputs("...\nfun:*x*x*x*\n", file);
    fputs("fun:y\n}\n", file);
    fclose(file);
    struct suppressions suppressions = { 0 };
    suppressions_read(&suppressions, path);
    struct leak leak = { { frames, DEPTH }, "malloc", LEAK_DEFINITE, 1, 1 };
    assert(suppressions.count == 2 && !suppressions_apply(&suppressions, &leak));
    suppressions_free(&suppressions);
}

int main(int count, char **arguments)
{
    assert(count == 2);
    generator = generator_seeded();
    for (int is_valgrind = 0; is_valgrind < 2; is_valgrind++) {
        size_t suppressed = 0;
        for (int round = 0; round < ROUNDS; round++)
            suppressed += check_round(arguments[1], is_valgrind);
        assert(suppressed > ROUNDS && suppressed < ROUNDS * (STACKS_A_ROUND - 1));
    }
    check_worst_case(arguments[1]);
}
