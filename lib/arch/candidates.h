/* Finding what may be heap pointers in memory, at any offset. Byte 5 of each is the same, so one
 * vector comparison of bytes finds them all. */
#ifndef BESOM_ARCH_CANDIDATES_H
#define BESOM_ARCH_CANDIDATES_H

#include "arch/bytes.h"
#include "arch/processor.h"

#include <stdbool.h>
#include <string.h>

struct candidate_pattern {
    uint8_t window_byte;
    uint16_t mangled_bits; /* the low bits of every heap pointer that setjmp has scrambled */
    uintptr_t guard;
    /* Writes the candidates that lie wholly in the range, untagged and unscrambled, and counts
     * them. The size is a multiple of 8; there is at most one for each two bytes. */
    size_t (*find)(const struct candidate_pattern *pattern, uintptr_t start, size_t size,
                   uintptr_t *found);
};

/* Takes any address in the heap's window. */
void candidate_pattern_init(struct candidate_pattern *pattern, uintptr_t heap_address,
                            bool may_use_wide_vectors);

enum { WINDOW_BYTE_OFFSET = 5 };

/* The bits to compare in each byte: an aligned word may carry a tag that reaches into byte 5. */
#define UNTAGGED_BYTES 0xffff7fffffffffffULL

static inline uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* The pointer that the word at this address stands for. Only an aligned one may have a tag. */
static inline uintptr_t candidate_at(uintptr_t address)
{
    return word_at(address) & (address % sizeof(uintptr_t) ? UINTPTR_MAX : ADDRESS_MASK);
}

/* Bit n is set if the byte at address + n, of 16, could be byte 5 of a heap pointer. */
static inline unsigned window_bytes_at(uintptr_t address, bytes16 window_bytes)
{
    bytes16 untagged = (bytes16)_mm_set1_epi64x((long long)UNTAGGED_BYTES);
    return bytes_mask(bytes_equal(bytes_load((const void *)address) & untagged, window_bytes));
}

#endif
