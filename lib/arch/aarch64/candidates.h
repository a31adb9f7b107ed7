/* See arch/candidates.h. */
#ifndef BESOM_ARCH_AARCH64_CANDIDATES_H
#define BESOM_ARCH_AARCH64_CANDIDATES_H

/* One byte of every heap pointer, as far as `bits`, is `value`. */
struct tiny_pattern {
    uint8x16_t bits, value;
    uint64_t aligned; /* in a mask of four bits for each byte, that byte of aligned words */
    size_t offset;    /* of that byte in the pointer */
};

struct candidate_pattern {
    struct tiny_pattern key;
    /* Two bytes of each of eight words, the bits of them that are the same in every heap pointer
     * that setjmp has scrambled, and the value of those. */
    uint8x16_t mangled_places, mangled_bits, mangled_value;
    uintptr_t guard, heap_address;
    unsigned rotation;
    candidate_finder *find, *find_aligned;
};

static inline struct tiny_pattern tiny_pattern_of(const struct candidate_pattern *pattern)
{
    return pattern->key;
}

static inline uint8x16_t key_bytes_among(struct tiny_pattern key, uint8x16_t bytes)
{
    return vceqq_u8(bytes & key.bits, key.value);
}

/* Most blocks have a pointer in some words and not in others, so those take no branch. */
static inline __attribute__((always_inline)) uintptr_t *
candidates_in_tiny(struct tiny_pattern pattern, uintptr_t start, size_t size, bool aligned_only,
                   uintptr_t *found)
{
    size_t offset = 0;
    do {
        uint8x16_t bytes = vld1q_u8((const void *)(start + offset));
        uint8x8_t halves = vshrn_n_u16((uint16x8_t)key_bytes_among(pattern, bytes), 4);
        uint64_t hits = vget_lane_u64((uint64x1_t)halves, 0);
        *found = vgetq_lane_u64((uint64x2_t)bytes, 0);
        found += (uint32_t)(hits & pattern.aligned) != 0;
        *found = vgetq_lane_u64((uint64x2_t)bytes, 1);
        found += (hits & pattern.aligned) >> 32 != 0;
        for (uint64_t odd = hits & ~pattern.aligned; __builtin_expect(odd != 0, 0) && !aligned_only;
             odd &= ~((uint64_t)0xf << __builtin_ctzll(odd))) {
            size_t at = offset + (size_t)__builtin_ctzll(odd) / 4 - pattern.offset;
            if (at <= size - sizeof(uintptr_t) &&
                !(processor_untag(*found = word_at(start + at)) >> 8 >> 8 * pattern.offset))
                found++;
        }
    } while ((offset += sizeof(bytes16)) < size);
    return found;
}

#endif
