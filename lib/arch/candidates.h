/* Finding what may be heap pointers in memory, at any offset. Byte 5 of each is the same, so vector
 * comparisons of bytes find them all. */
#ifndef BESOM_ARCH_CANDIDATES_H
#define BESOM_ARCH_CANDIDATES_H

#include "arch/bytes.h"
#include "arch/processor.h"

#include <stdbool.h>
#include <string.h>

enum { WINDOW_BYTE_OFFSET = 5 };

struct candidate_pattern;

/* Writes the candidates that lie wholly in an aligned range, unscrambled but with their tags, and
 * counts them: at most one for each two bytes. It may leave out those that point into the `size`
 * bytes from `ignored`, past the first. */
typedef size_t candidate_finder(const struct candidate_pattern *pattern, uintptr_t start,
                                size_t size, uintptr_t ignored, uintptr_t *found);

struct candidate_pattern {
    uint8_t window_byte;
    uint16_t mangled_bits; /* the low bits of every heap pointer that setjmp has scrambled */
    uintptr_t guard;
    candidate_finder *find;
    candidate_finder *find_aligned; /* only aligned words, and none scrambled */
};

/* Takes any address in the heap's window. */
void candidate_pattern_init(struct candidate_pattern *pattern, uintptr_t heap_address,
                            bool may_use_wide_vectors);

static inline uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* The bits to compare in each byte: an aligned word may carry a tag that reaches into byte 5. */
#define UNTAGGED_BYTES ((long long)0xffff7fffffffffffULL)

/* In a mask of bytes, where aligned words have their byte 5. */
#define ALIGNED_WINDOW_BYTES (0x0101010101010101ULL << WINDOW_BYTE_OFFSET)

/* Bit n is set if the byte at address + n, of 16, could be byte 5 of a heap pointer. */
static inline uint64_t window_bytes_at(uintptr_t address, bytes16 window_bytes)
{
    bytes16 untagged = (bytes16)_mm_set1_epi64x(UNTAGGED_BYTES);
    return bytes_mask(bytes_equal(bytes_load((const void *)address) & untagged, window_bytes));
}

#endif
