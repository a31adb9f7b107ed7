#include "arch/candidates.h"

#include <immintrin.h>
#include <sys/platform/x86.h>

#define STEP_BYTES 64
#define STREAM_BYTES 4096 /* a range this long is probably followed by more */
#define WORD_STARTS 0x0101010101010101ULL

/* One bit for each of 64 bytes. */
struct hits {
    uint64_t window, zero, mangled;
};

typedef struct hits hit_finder(const struct candidate_pattern *pattern, const char *bytes);

static inline struct hits hits_sse2(const struct candidate_pattern *pattern, const char *bytes)
{
    struct hits hits = { 0, 0, 0 };
#pragma GCC unroll 4
    for (int offset = 0; offset < STEP_BYTES; offset += 16) {
        __m128i loaded = _mm_loadu_si128((const void *)(bytes + offset));
        __m128i window = _mm_cmpeq_epi8(loaded & _mm_set1_epi64x(UNTAGGED_BYTES),
                                        _mm_set1_epi8((char)pattern->window_byte));
        __m128i zero = _mm_cmpeq_epi8(loaded, _mm_setzero_si128());
        __m128i mangled = _mm_cmpeq_epi16(loaded, _mm_set1_epi16((short)pattern->mangled_bits));
        hits.window |= (uint64_t)_mm_movemask_epi8(window) << offset;
        hits.zero |= (uint64_t)_mm_movemask_epi8(zero) << offset;
        hits.mangled |= (uint64_t)_mm_movemask_epi8(mangled) << offset;
    }
    return hits;
}

__attribute__((target("avx2"))) static inline struct hits
hits_avx2(const struct candidate_pattern *pattern, const char *bytes)
{
    struct hits hits = { 0, 0, 0 };
#pragma GCC unroll 2
    for (int offset = 0; offset < STEP_BYTES; offset += 32) {
        __m256i loaded = _mm256_loadu_si256((const void *)(bytes + offset));
        __m256i window = _mm256_cmpeq_epi8(loaded & _mm256_set1_epi64x(UNTAGGED_BYTES),
                                           _mm256_set1_epi8((char)pattern->window_byte));
        __m256i zero = _mm256_cmpeq_epi8(loaded, _mm256_setzero_si256());
        __m256i mangled =
            _mm256_cmpeq_epi16(loaded, _mm256_set1_epi16((short)pattern->mangled_bits));
        hits.window |= (uint64_t)(uint32_t)_mm256_movemask_epi8(window) << offset;
        hits.zero |= (uint64_t)(uint32_t)_mm256_movemask_epi8(zero) << offset;
        hits.mangled |= (uint64_t)(uint32_t)_mm256_movemask_epi8(mangled) << offset;
    }
    return hits;
}

/* A pointer at an odd offset has no tag, so two zeros follow its window byte. The last two
 * positions cannot tell. */
static inline uint64_t odd_positions(struct hits hits)
{
    return hits.window & ~ALIGNED_WINDOW_BYTES &
           ((hits.zero >> 1 & hits.zero >> 2) | (uint64_t)3 << 62);
}

/* The last `size` bytes, fewer than a step, with `before` readable ones ahead of them. */
static inline __attribute__((always_inline)) struct hits
hits_in_tail(hit_finder *find_hits, const struct candidate_pattern *pattern, const char *bytes,
             size_t before, size_t size)
{
    size_t missing = STEP_BYTES - size;
    char padded[STEP_BYTES];
    const char *step =
        before >= missing
            ? bytes - missing
            : (char *)memcpy((char *)memset(padded, 0, missing) + missing, bytes, size) - missing;
    struct hits hits = find_hits(pattern, step);
    return (struct hits){ hits.window >> missing, hits.zero >> missing, hits.mangled >> missing };
}

static inline __attribute__((always_inline)) size_t
find_with(hit_finder *find_hits, bool aligned_only, const struct candidate_pattern *shared,
          uintptr_t start, size_t size, uintptr_t ignored, uintptr_t *found)
{
    const struct candidate_pattern pattern = *shared;
    size_t count = 0;
    for (size_t offset = 0; offset < size; offset += STEP_BYTES) {
        const char *bytes = (const char *)start + offset;
        /* The processor's own prefetcher stops at each page's end. */
        if (size >= STREAM_BYTES)
            __builtin_prefetch(bytes + STREAM_BYTES);
        struct hits hits = size - offset >= STEP_BYTES
                               ? find_hits(&pattern, bytes)
                               : hits_in_tail(find_hits, &pattern, bytes, offset, size - offset);
        for (uint64_t aligned = hits.window & ALIGNED_WINDOW_BYTES; aligned;
             aligned &= aligned - 1) {
            uintptr_t word =
                word_at((uintptr_t)bytes + (size_t)__builtin_ctzll(aligned) - WINDOW_BYTE_OFFSET);
            found[count] = word;
            count += word - (ignored + 1) >= size - 1;
        }
        if (aligned_only)
            continue;
        for (uint64_t odd = odd_positions(hits); __builtin_expect(odd != 0, 0); odd &= odd - 1) {
            size_t at = offset + (size_t)__builtin_ctzll(odd) - WINDOW_BYTE_OFFSET;
            if (at <= size - sizeof(uintptr_t) &&
                (found[count] = word_at(start + at)) <= ADDRESS_MASK)
                count++;
        }
        for (hits.mangled &= WORD_STARTS; __builtin_expect(hits.mangled != 0, 0);
             hits.mangled &= hits.mangled - 1) {
            uintptr_t word = word_at((uintptr_t)bytes + (size_t)__builtin_ctzll(hits.mangled));
            if ((found[count] = processor_demangle(word, pattern.guard)) <= ADDRESS_MASK)
                count++;
        }
    }
    return count;
}

#define DEFINE_FINDER(name, features, find_hits, aligned_only)                                    \
    __attribute__((target(features))) static size_t name(const struct candidate_pattern *pattern, \
                                                         uintptr_t start, size_t size,            \
                                                         uintptr_t ignored, uintptr_t *found)     \
    {                                                                                             \
        return find_with(find_hits, aligned_only, pattern, start, size, ignored, found);          \
    }

/* AVX-512 would be little faster, and can slow the program's own code down. */
DEFINE_FINDER(find_sse2, "sse2", hits_sse2, false)
DEFINE_FINDER(find_aligned_sse2, "sse2", hits_sse2, true)
DEFINE_FINDER(find_avx2, "avx2,bmi", hits_avx2, false)
DEFINE_FINDER(find_aligned_avx2, "avx2,bmi", hits_avx2, true)

void candidate_pattern_init(struct candidate_pattern *pattern, uintptr_t heap_address,
                            bool may_use_wide_vectors)
{
    pattern->window_byte = (uint8_t)(heap_address >> 8 * WINDOW_BYTE_OFFSET);
    pattern->guard = processor_pointer_guard();
    pattern->mangled_bits = (uint16_t)processor_mangle(heap_address, pattern->guard);
    bool wide = may_use_wide_vectors && CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1);
    pattern->find = wide ? find_avx2 : find_sse2;
    pattern->find_aligned = wide ? find_aligned_avx2 : find_aligned_sse2;
}
