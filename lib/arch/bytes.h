/* Sixteen bytes at a time, with the vector instructions that every processor has. */
#ifndef BESOM_ARCH_BYTES_H
#define BESOM_ARCH_BYTES_H

#include "arch/target.h"

#include <stddef.h>
#include <stdint.h>

typedef uint8_t bytes16 __attribute__((vector_size(16)));

/* A running total of bytes. Start from zero. */
typedef uint64_t bytes_total __attribute__((vector_size(16)));

static inline bytes16 bytes_load(const void *address);
static inline void bytes_store(void *address, bytes16 bytes);
static inline bytes16 bytes_repeat(uint8_t byte);
static inline bytes16 bytes_of_words(uint64_t low, uint64_t high);

/* Bit n is set if byte n is 0xff. The others must be 0. */
static inline unsigned bytes_mask(bytes16 bytes);

static inline bytes_total bytes_total_add(bytes_total total, bytes16 bytes);

#include OF_ARCH(bytes.h)

/* 0xff where they are equal, 0 elsewhere. */
static inline bytes16 bytes_equal(bytes16 left, bytes16 right)
{
    return (bytes16)(left == right);
}

/* The reverse of bytes_mask: byte n is 0xff if bit n is set. */
static inline bytes16 bytes_of_mask(unsigned mask)
{
    const uint64_t each_byte = 0x0101010101010101;
    const bytes16 bits = { 1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128 };
    uint64_t high = (mask >> 8 & 0xff) * each_byte;
    uint64_t low = (mask & 0xff) * each_byte;
    bytes16 halves = bytes_of_words(low, high);
    return bytes_equal(halves & bits, bits);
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
