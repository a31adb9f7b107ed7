/* See arch/bytes.h. */
#ifndef BESOM_ARCH_X86_64_BYTES_H
#define BESOM_ARCH_X86_64_BYTES_H

#include <emmintrin.h>

static inline bytes16 bytes_load(const void *address)
{
    return (bytes16)_mm_loadu_si128(address);
}

static inline void bytes_store(void *address, bytes16 bytes)
{
    _mm_storeu_si128(address, (__m128i)bytes);
}

static inline bytes16 bytes_repeat(uint8_t byte)
{
    return (bytes16)_mm_set1_epi8((char)byte);
}

static inline bytes16 bytes_of_words(uint64_t low, uint64_t high)
{
    return (bytes16)_mm_set_epi64x((long long)high, (long long)low);
}

static inline unsigned bytes_mask(bytes16 bytes)
{
    return (unsigned)_mm_movemask_epi8((__m128i)bytes);
}

static inline bytes_total bytes_total_add(bytes_total total, bytes16 bytes)
{
    return total + (bytes_total)_mm_sad_epu8((__m128i)bytes, _mm_setzero_si128());
}

#endif
