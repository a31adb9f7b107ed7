/* Finding what may be heap pointers in memory, at any offset. Byte 5 of each is the same, so vector
 * comparisons of bytes find them all. In a narrow window that byte is 0, which says little, but the
 * top half of byte 4 is the same too. */
#ifndef BESOM_ARCH_CANDIDATES_H
#define BESOM_ARCH_CANDIDATES_H

#include "arch/bytes.h"
#include "arch/processor.h"

#include <stdbool.h>
#include <string.h>

enum { WINDOW_BYTE_OFFSET = 5, WIDE_WINDOW_SHIFT = 40, NARROW_WINDOW_SHIFT = 36 };

struct candidate_pattern;

/* Writes the candidates that lie wholly in an aligned range, unscrambled but with their tags, and
 * counts them: at most five for each eight bytes. It may leave out those that point into the `size`
 * bytes from `ignored`, past the first. */
typedef size_t candidate_finder(const struct candidate_pattern *pattern, uintptr_t start,
                                size_t size, uintptr_t ignored, uintptr_t *found);

static inline uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* All heap pointers agree with this one from that bit up. */
static inline unsigned window_shift(uintptr_t heap_address)
{
    return ADDRESS_BITS_LEAST > WIDE_WINDOW_SHIFT || heap_address >> WIDE_WINDOW_SHIFT
               ? WIDE_WINDOW_SHIFT
               : NARROW_WINDOW_SHIFT;
}

static inline bool is_in_same_window(uintptr_t address, uintptr_t heap_address)
{
    return address >> window_shift(heap_address) == heap_address >> window_shift(heap_address);
}

/* At an odd offset a pointer has no tag, unless the processor ignores that. */
static inline bool may_be_odd_pointer(uintptr_t word)
{
    return processor_untag(word) <= ADDRESS_MASK;
}

/* It gives struct candidate_pattern, with the members `guard`, `find` and `find_aligned`, which
 * finds only aligned words and none scrambled; and struct tiny_pattern. */
#include OF_ARCH(candidates.h)

/* Takes any address in the heap's window. */
void candidate_pattern_init(struct candidate_pattern *pattern, uintptr_t heap_address,
                            bool may_use_wide_vectors);

/* The same search in line, for 16, 32, 48 or 64 bytes, which can hold nothing scrambled. It returns
 * the end of what it has found, and may overwrite the word there. */
static inline struct tiny_pattern tiny_pattern_of(const struct candidate_pattern *pattern);
static inline uintptr_t *candidates_in_tiny(struct tiny_pattern pattern, uintptr_t start,
                                            size_t size, bool aligned_only, uintptr_t *found);

#endif
