/* The vector searches for pointers, of each width, against one that tries every offset. */
#include "arch/candidates.h"

#include "unit.h"

#include <sys/mman.h>

enum { WORD = sizeof(uintptr_t), SIZE_MOST = 640, TINY_MOST = 64 };

static uintptr_t window;
static struct generator generator;
static struct candidate_pattern pattern;

static size_t find_naively(uintptr_t start, size_t size, bool aligned_only, bool unscrambles,
                           uintptr_t *found)
{
    size_t count = 0;
    for (size_t offset = 0; offset + WORD <= size; offset += aligned_only ? WORD : 1) {
        uintptr_t word = word_at(start + offset);
        uintptr_t untagged = offset % WORD ? processor_untag(word) : word & ADDRESS_MASK;
        if (is_in_same_window(untagged, window))
            found[count++] = word;
        if (unscrambles && offset % WORD == 0 &&
            is_in_same_window(processor_untag(processor_demangle(word, pattern.guard)), window))
            found[count++] = processor_demangle(word, pattern.guard);
    }
    return count;
}

/* Sorts them, less those that a finder is free to give or to leave out. */
static size_t normalise(uintptr_t *found, size_t count, uintptr_t ignored, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (is_in_same_window(found[i] & ADDRESS_MASK, window) &&
            (found[i] == ignored || found[i] - ignored >= size))
            found[kept++] = found[i];
    qsort(found, kept, sizeof *found, compare_words);
    return kept;
}

static void plant(char *bytes, size_t size)
{
    uintptr_t pointer = window + random_below(&generator, random_below(&generator, 2)
                                                              ? 2000
                                                              : (size_t)1 << window_shift(window));
    size_t offset = random_below(&generator, size - WORD + 1);
    size_t form = random_below(&generator, 4);
    if (form == 1)
        pointer |= random_word(&generator) & ~ADDRESS_MASK;
    if (form == 2)
        pointer = processor_mangle(pointer, pattern.guard);
    memcpy(bytes + (form == 3 ? offset : offset - offset % WORD), &pointer, WORD);
}

/* Near misses of every sort, and some real pointers among them. */
static void scribble(char *bytes, size_t size)
{
    static const char alphabet[] = { 0, 0, 0x17, (char)0x97, 1, 'x' };
    size_t style = random_below(&generator, 3);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(style == 0   ? 0
                          : style == 1 ? alphabet[random_below(&generator, sizeof alphabet)]
                                       : (char)random_word(&generator));
    for (size_t count = random_below(&generator, size / WORD + 1); count > 0; count--)
        plant(bytes, size);
}

static void expect_same(uintptr_t *found, size_t count, uintptr_t start, size_t size,
                        bool aligned_only, bool unscrambles, uintptr_t ignored)
{
    uintptr_t expected[SIZE_MOST];
    size_t wanted = find_naively(start, size, aligned_only, unscrambles, expected);
    count = normalise(found, count, ignored, size);
    assert_int_equal(count, normalise(expected, wanted, ignored, size));
    assert_memory_equal(found, expected, count * WORD);
}

static void compare(uintptr_t start, size_t size, bool aligned_only)
{
    uintptr_t found[SIZE_MOST];
    uintptr_t ignored = window + 500;
    candidate_finder *find = aligned_only ? pattern.find_aligned : pattern.find;
    size_t count = find(&pattern, start, size, ignored, found);
    assert_true(count <= size / 8 * 5);
    expect_same(found, count, start, size, aligned_only, !aligned_only, ignored);
    size = (size < TINY_MOST ? size : TINY_MOST) / sizeof(bytes16) * sizeof(bytes16);
    if (!size)
        return;
    count = candidates_in_tiny(tiny_pattern_of(&pattern), start, size, aligned_only, found) - found;
    assert_true(count <= size / 2);
    expect_same(found, count, start, size, aligned_only, false, 0);
}

/* Most ranges touch an unreadable page, so that reading outside them faults. */
static void compare_many(uintptr_t start, bool wide)
{
    window = start;
    char *fence = mmap(NULL, 3 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *page = fence + PAGE_BYTES;
    assert_int_equal(mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE), 0);
    generator = generator_seeded();
    candidate_pattern_init(&pattern, window + 12345, wide);
    for (size_t round = 0; round < scaled(20000); round++) {
        size_t size = WORD * (1 + random_below(&generator, SIZE_MOST / WORD));
        size_t room = PAGE_BYTES - size;
        size_t offsets[] = { 0, room, WORD * random_below(&generator, room / WORD) };
        char *bytes = page + offsets[round % 3];
        scribble(bytes, size);
        compare((uintptr_t)bytes, size, false);
        compare((uintptr_t)bytes, size, true);
    }
}

static void narrow_finders_agree_with_a_naive_scan(void **state)
{
    compare_many((uintptr_t)0x17 << WIDE_WINDOW_SHIFT, false);
}

static void wide_finders_agree_with_a_naive_scan(void **state)
{
    compare_many((uintptr_t)0x17 << WIDE_WINDOW_SHIFT, true);
}

static void finders_agree_where_addresses_have_few_bits(void **state)
{
    if (ADDRESS_BITS_LEAST > WIDE_WINDOW_SHIFT)
        skip();
    compare_many((uintptr_t)1 << WIDE_WINDOW_SHIFT, true);
    compare_many((uintptr_t)1 << NARROW_WINDOW_SHIFT, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_finders_agree_with_a_naive_scan),
        cmocka_unit_test(wide_finders_agree_with_a_naive_scan),
        cmocka_unit_test(finders_agree_where_addresses_have_few_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
