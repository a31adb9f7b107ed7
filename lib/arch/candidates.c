#include "arch/candidates.h"

#include <immintrin.h>
#include <sys/platform/x86.h>

#define STEP_BYTES 64
#define WORD_STARTS 0x0101010101010101ULL

/* For 64 bytes: where a window byte lies, and where a word may be a scrambled pointer. */
struct hits {
    uint64_t window, mangled;
};

typedef struct hits hit_finder(const struct candidate_pattern *pattern, const char *bytes);

static inline struct hits hits_sse2(const struct candidate_pattern *pattern, const char *bytes)
{
    struct hits hits = { 0, 0 };
    for (int offset = 0; offset < STEP_BYTES; offset += 16) {
        __m128i mangled = _mm_cmpeq_epi16((__m128i)bytes_load(bytes + offset),
                                          _mm_set1_epi16((short)pattern->mangled_bits));
        hits.window |= (uint64_t)window_bytes_at((uintptr_t)bytes + (size_t)offset,
                                                 bytes_repeat(pattern->window_byte))
                       << offset;
        hits.mangled |= (uint64_t)bytes_mask((bytes16)mangled) << offset;
    }
    return hits;
}

__attribute__((target("avx2"))) static inline struct hits
hits_avx2(const struct candidate_pattern *pattern, const char *bytes)
{
    struct hits hits = { 0, 0 };
    for (int offset = 0; offset < STEP_BYTES; offset += 32) {
        __m256i loaded = _mm256_loadu_si256((const void *)(bytes + offset));
        __m256i window = _mm256_cmpeq_epi8(loaded & _mm256_set1_epi64x((long long)UNTAGGED_BYTES),
                                           _mm256_set1_epi8((char)pattern->window_byte));
        __m256i mangled =
            _mm256_cmpeq_epi16(loaded, _mm256_set1_epi16((short)pattern->mangled_bits));
        hits.window |= (uint64_t)(uint32_t)_mm256_movemask_epi8(window) << offset;
        hits.mangled |= (uint64_t)(uint32_t)_mm256_movemask_epi8(mangled) << offset;
    }
    return hits;
}

static inline __attribute__((always_inline)) size_t
find_with(hit_finder *find_hits, const struct candidate_pattern *shared, uintptr_t start,
          size_t size, uintptr_t *found)
{
    const struct candidate_pattern pattern = *shared;
    size_t count = 0;
    char padded[STEP_BYTES];
    for (size_t offset = 0; offset < size; offset += STEP_BYTES) {
        const char *bytes = (const char *)start + offset;
        if (__builtin_expect(size - offset < STEP_BYTES, 0))
            bytes = memcpy(memset(padded, 0, STEP_BYTES), bytes, size - offset);
        struct hits hits = find_hits(&pattern, bytes);
        for (; hits.window; hits.window &= hits.window - 1) {
            size_t at = offset + (size_t)__builtin_ctzll(hits.window) - WINDOW_BYTE_OFFSET;
            if (at <= size - sizeof(uintptr_t)) {
                found[count] = candidate_at(start + at);
                count += found[count] <= ADDRESS_MASK;
            }
        }
        for (hits.mangled &= WORD_STARTS; hits.mangled; hits.mangled &= hits.mangled - 1) {
            uintptr_t word = word_at((uintptr_t)bytes + (size_t)__builtin_ctzll(hits.mangled));
            found[count++] = processor_demangle(word, pattern.guard);
        }
    }
    return count;
}

static size_t find_sse2(const struct candidate_pattern *pattern, uintptr_t start, size_t size,
                        uintptr_t *found)
{
    return find_with(hits_sse2, pattern, start, size, found);
}

/* AVX-512 would be little faster, and can slow the program's own code down. */
__attribute__((target("avx2,bmi"))) static size_t
find_avx2(const struct candidate_pattern *pattern, uintptr_t start, size_t size, uintptr_t *found)
{
    return find_with(hits_avx2, pattern, start, size, found);
}

void candidate_pattern_init(struct candidate_pattern *pattern, uintptr_t heap_address,
                            bool may_use_wide_vectors)
{
    pattern->window_byte = (uint8_t)(heap_address >> 8 * WINDOW_BYTE_OFFSET);
    pattern->guard = processor_pointer_guard();
    pattern->mangled_bits = (uint16_t)processor_mangle(heap_address, pattern->guard);
    bool wide = may_use_wide_vectors && CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1);
    pattern->find = wide ? find_avx2 : find_sse2;
}
