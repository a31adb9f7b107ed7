/* Finding the heap pointers that a loop over aligned words misses: those at odd offsets, and those
 * that setjmp has scrambled. Byte 5 of every heap pointer is the same, so vector comparisons of
 * bytes find them all. */
#ifndef BESOM_ARCH_CANDIDATES_H
#define BESOM_ARCH_CANDIDATES_H

#include "arch/bytes.h"
#include "arch/processor.h"

#include <stdbool.h>
#include <string.h>

enum { WINDOW_BYTE_OFFSET = 5 };

struct candidate_pattern {
    uint8_t window_byte;
    uint16_t mangled_bits; /* the low bits of every heap pointer that setjmp has scrambled */
    uintptr_t guard;
    /* Writes the hidden candidates that lie wholly in the range, and counts them: at most one for
     * each two bytes. The range is aligned. `has_aligned` is false if no aligned word can be a heap
     * pointer either. */
    size_t (*find)(const struct candidate_pattern *pattern, uintptr_t start, size_t size,
                   uintptr_t *found, bool *has_aligned);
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

/* Whether 16 aligned bytes may hold byte 5 of a pointer at an odd offset. */
static inline bool has_odd_window_byte(uintptr_t address, bytes16 window_bytes)
{
    return bytes_mask(bytes_equal(bytes_load((const void *)address), window_bytes)) &
           ~(0x0101U << WINDOW_BYTE_OFFSET);
}

#endif
