/* Sixteen bytes at a time, with the vector instructions that every x86-64 has. */
#ifndef BESOM_ARCH_BYTES_H
#define BESOM_ARCH_BYTES_H

#include <emmintrin.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t bytes16 __attribute__((vector_size(16)));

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

/* 0xff where they are equal, 0 elsewhere. */
static inline bytes16 bytes_equal(bytes16 left, bytes16 right)
{
    return (bytes16)(left == right);
}

/* Bit n is the top bit of byte n. */
static inline unsigned bytes_mask(bytes16 bytes)
{
    return (unsigned)_mm_movemask_epi8((__m128i)bytes);
}

/* The reverse: byte n is 0xff if bit n is set. */
static inline bytes16 bytes_of_mask(unsigned mask)
{
    const uint64_t each_byte = 0x0101010101010101;
    const bytes16 bits = { 1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128 };
    uint64_t high = (mask >> 8 & 0xff) * each_byte;
    uint64_t low = (mask & 0xff) * each_byte;
    bytes16 halves = (bytes16)_mm_set_epi64x((long long)high, (long long)low);
    return bytes_equal(halves & bits, bits);
}

/* A running total of bytes. Start from zero. */
typedef uint64_t bytes_total __attribute__((vector_size(16)));

static inline bytes_total bytes_total_add(bytes_total total, bytes16 bytes)
{
    return total + (bytes_total)_mm_sad_epu8((__m128i)bytes, _mm_setzero_si128());
}

static inline size_t bytes_total_value(bytes_total total)
{
    return total[0] + total[1];
}

/* The first index in [from, end) whose byte, masked by `bits`, equals `value` (or differs, if
 * `equal` is 0); `end` if there is none. It may read up to 15 bytes past the end. */
static inline size_t bytes_find(const uint8_t *bytes, size_t from, size_t end, uint8_t bits,
                                uint8_t value, int equal)
{
    for (; from < end; from += 16) {
        bytes16 masked = bytes_load(bytes + from) & bytes_repeat(bits);
        unsigned found =
            bytes_mask(bytes_equal(masked, bytes_repeat(value))) ^ (equal ? 0 : 0xffff);
        if (found) {
            from += (size_t)__builtin_ctz(found);
            break;
        }
    }
    return from < end ? from : end;
}

#endif
