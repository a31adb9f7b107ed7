#include "arch/candidates.h"

#define STEP_BYTES 64
#define STREAM_BYTES 4096 /* a range this long is probably followed by more */
#define EACH_WORD 0x0101010101010101ULL

/* One bit for each of 64 bytes, which are 0xff or 0. */
static inline uint64_t mask_of(uint8x16_t first, uint8x16_t second, uint8x16_t third,
                               uint8x16_t fourth)
{
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(bytes_own_bits(first), bytes_own_bits(second)),
                                vpaddq_u8(bytes_own_bits(third), bytes_own_bits(fourth)));
    return vgetq_lane_u64((uint64x2_t)vpaddq_u8(sums, sums), 0);
}

static inline uint64_t key_bytes(struct tiny_pattern key, uint8x16x4_t step)
{
    return mask_of(key_bytes_among(key, step.val[0]), key_bytes_among(key, step.val[1]),
                   key_bytes_among(key, step.val[2]), key_bytes_among(key, step.val[3]));
}

static inline uint64_t zero_bytes(uint8x16x4_t step)
{
    return mask_of(vceqzq_u8(step.val[0]), vceqzq_u8(step.val[1]), vceqzq_u8(step.val[2]),
                   vceqzq_u8(step.val[3]));
}

/* The eight bits of each word that may be a scrambled pointer. */
static inline uint64_t mangled_words(const struct candidate_pattern *pattern, uint8x16x4_t step)
{
    uint8x16_t pairs = vqtbl4q_u8(step, pattern->mangled_places) & pattern->mangled_bits;
    uint16x8_t equal = vceqq_u16((uint16x8_t)pairs, (uint16x8_t)pattern->mangled_value);
    return vget_lane_u64((uint64x1_t)vmovn_u16(equal), 0);
}

/* The last `size` bytes, fewer than a step, with `before` readable ones ahead of them. They come at
 * the end of the step. */
static inline uint8x16x4_t load_tail(const uint8_t *bytes, size_t before, size_t size)
{
    size_t missing = STEP_BYTES - size;
    if (before >= missing)
        return vld1q_u8_x4(bytes - missing);
    uint8_t padded[STEP_BYTES] = { 0 };
    memcpy(padded + missing, bytes, size);
    return vld1q_u8_x4(padded);
}

static inline __attribute__((always_inline)) size_t
find_with(bool aligned_only, const struct candidate_pattern *shared, uintptr_t start, size_t size,
          uintptr_t ignored, uintptr_t *found)
{
    const struct candidate_pattern pattern = *shared;
    const uint64_t aligned_keys = EACH_WORD << pattern.key.offset;
    size_t count = 0;
    for (size_t offset = 0; offset < size; offset += STEP_BYTES) {
        const uint8_t *bytes = (const uint8_t *)start + offset;
        if (size >= STREAM_BYTES)
            __builtin_prefetch(bytes + STREAM_BYTES);
        size_t missing = 0;
        uint8x16x4_t step;
        if (__builtin_expect(size - offset >= STEP_BYTES, 1)) {
            step = vld1q_u8_x4(bytes);
        } else {
            step = load_tail(bytes, offset, size - offset);
            missing = STEP_BYTES - (size - offset);
        }
        uint64_t keys = key_bytes(pattern.key, step) >> missing;
        for (uint64_t aligned = keys & aligned_keys; aligned; aligned &= aligned - 1) {
            uintptr_t word =
                word_at((uintptr_t)bytes + (size_t)__builtin_ctzll(aligned) - pattern.key.offset);
            found[count] = word;
            count += word - (ignored + 1) >= size - 1;
        }
        if (aligned_only)
            continue;
        /* At an odd offset a zero follows the key. The last position cannot tell. */
        uint64_t odd = keys & ~aligned_keys;
        if (__builtin_expect(odd != 0, 0))
            odd &= zero_bytes(step) >> missing >> 1 | (uint64_t)1 << 63;
        for (; __builtin_expect(odd != 0, 0); odd &= odd - 1) {
            size_t at = offset + (size_t)__builtin_ctzll(odd) - pattern.key.offset;
            if (at <= size - sizeof(uintptr_t) &&
                may_be_odd_pointer(found[count] = word_at(start + at)))
                count++;
        }
        for (uint64_t mangled = mangled_words(&pattern, step) >> missing & EACH_WORD;
             __builtin_expect(mangled != 0, 0); mangled &= mangled - 1) {
            uintptr_t word = word_at((uintptr_t)bytes + (size_t)__builtin_ctzll(mangled));
            found[count] = rotate_left(word, -pattern.rotation) ^ pattern.guard;
            count += is_in_same_window(processor_untag(found[count]), pattern.heap_address);
        }
    }
    return count;
}

static size_t find(const struct candidate_pattern *pattern, uintptr_t start, size_t size,
                   uintptr_t ignored, uintptr_t *found)
{
    return find_with(false, pattern, start, size, ignored, found);
}

static size_t find_aligned(const struct candidate_pattern *pattern, uintptr_t start, size_t size,
                           uintptr_t ignored, uintptr_t *found)
{
    return find_with(true, pattern, start, size, ignored, found);
}

static struct tiny_pattern key_of(uintptr_t heap_address)
{
    size_t offset = window_shift(heap_address) / 8;
    /* An aligned word may carry a tag that reaches into byte 5. */
    uint64_t bits = offset == WINDOW_BYTE_OFFSET ? 0xffff7fffffffffff : 0xf0 * EACH_WORD;
    uint8_t value = (uint8_t)(heap_address >> 8 * offset & bits);
    return (struct tiny_pattern){ (uint8x16_t)vdupq_n_u64(bits), vdupq_n_u8(value),
                                  0x0000000f0000000fULL << 4 * offset, offset };
}

/* Bytes 5 and 6 of a pointer, wherever the rotation has put them. */
static void describe_mangled(struct candidate_pattern *pattern)
{
    unsigned first = (WINDOW_BYTE_OFFSET + pattern->rotation / 8) % 8;
    uintptr_t bits = rotate_left((uintptr_t)0xffff << WIDE_WINDOW_SHIFT, pattern->rotation);
    uintptr_t value = rotate_left(pattern->heap_address ^ pattern->guard, pattern->rotation) & bits;
    for (unsigned lane = 0; lane < sizeof(bytes16); lane++) {
        unsigned byte = (first + lane % 2) % 8;
        pattern->mangled_places[lane] = (uint8_t)(lane / 2 * 8 + byte);
        pattern->mangled_bits[lane] = (uint8_t)(bits >> 8 * byte);
        pattern->mangled_value[lane] = (uint8_t)(value >> 8 * byte);
    }
}

/* SVE is no wider than NEON on most processors that have it. */
void candidate_pattern_init(struct candidate_pattern *pattern, uintptr_t heap_address,
                            bool may_use_wide_vectors)
{
    (void)may_use_wide_vectors;
    struct scrambling scrambling = processor_scrambling();
    /* The pattern is scanned too, so it holds the window's start, which is in no block. */
    unsigned shift = window_shift(heap_address);
    *pattern = (struct candidate_pattern){ .key = key_of(heap_address),
                                           .guard = scrambling.guard,
                                           .heap_address = heap_address >> shift << shift,
                                           .rotation = scrambling.rotation,
                                           .find = find,
                                           .find_aligned = find_aligned };
    describe_mangled(pattern);
}
