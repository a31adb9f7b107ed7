/* See arch/candidates.h. */
#ifndef BESOM_ARCH_X86_64_CANDIDATES_H
#define BESOM_ARCH_X86_64_CANDIDATES_H

struct candidate_pattern {
    uint8_t window_byte;
    uint16_t mangled_bits; /* the low bits of every heap pointer that setjmp has scrambled */
    uintptr_t guard;
    candidate_finder *find, *find_aligned;
};

struct tiny_pattern {
    bytes16 window_bytes;
};

/* The bits to compare in each byte: an aligned word may carry a tag that reaches into byte 5. */
#define UNTAGGED_BYTES ((long long)0xffff7fffffffffffULL)

/* In a mask of bytes, where aligned words have their byte 5. */
#define ALIGNED_WINDOW_BYTES (0x0101010101010101ULL << WINDOW_BYTE_OFFSET)

static inline struct tiny_pattern tiny_pattern_of(const struct candidate_pattern *pattern)
{
    return (struct tiny_pattern){ bytes_repeat(pattern->window_byte) };
}

/* Bit n is set if the byte at address + n, of 16, could be byte 5 of a heap pointer. */
static inline uint64_t window_bytes_at(uintptr_t address, bytes16 window_bytes)
{
    bytes16 untagged = (bytes16)_mm_set1_epi64x(UNTAGGED_BYTES);
    return bytes_mask(bytes_equal(bytes_load((const void *)address) & untagged, window_bytes));
}

static inline __attribute__((always_inline)) uintptr_t *
candidates_in_tiny(struct tiny_pattern pattern, uintptr_t start, size_t size, bool aligned_only,
                   uintptr_t *found)
{
    uint64_t hits = window_bytes_at(start, pattern.window_bytes);
    for (size_t offset = sizeof(bytes16); offset < size; offset += sizeof(bytes16))
        hits |= window_bytes_at(start + offset, pattern.window_bytes) << offset;
    for (uint64_t aligned = hits & ALIGNED_WINDOW_BYTES; aligned; aligned &= aligned - 1)
        *found++ = word_at(start + (size_t)__builtin_ctzll(aligned) - WINDOW_BYTE_OFFSET);
    for (uint64_t odd = hits & ~ALIGNED_WINDOW_BYTES;
         __builtin_expect(odd != 0, 0) && !aligned_only; odd &= odd - 1) {
        size_t at = (size_t)__builtin_ctzll(odd) - WINDOW_BYTE_OFFSET;
        if (at <= size - sizeof(uintptr_t) && (*found = word_at(start + at)) <= ADDRESS_MASK)
            found++;
    }
    return found;
}

#endif
