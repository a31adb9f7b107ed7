/* See arch/bytes.h. */
#ifndef BESOM_ARCH_AARCH64_BYTES_H
#define BESOM_ARCH_AARCH64_BYTES_H

#include <arm_neon.h>

static inline bytes16 bytes_load(const void *address)
{
    return (bytes16)vld1q_u8(address);
}

static inline void bytes_store(void *address, bytes16 bytes)
{
    vst1q_u8(address, (uint8x16_t)bytes);
}

static inline bytes16 bytes_repeat(uint8_t byte)
{
    return (bytes16)vdupq_n_u8(byte);
}

static inline bytes16 bytes_of_words(uint64_t low, uint64_t high)
{
    return (bytes16)(uint64x2_t){ low, high };
}

/* Of each byte, the bit that stands for its place among eight. Adding neighbours gathers them. */
static inline uint8x16_t bytes_own_bits(uint8x16_t bytes)
{
    return bytes & (uint8x16_t)vdupq_n_u64(0x8040201008040201);
}

static inline unsigned bytes_mask(bytes16 bytes)
{
    uint8x16_t sums = bytes_own_bits((uint8x16_t)bytes);
    sums = vpaddq_u8(sums, sums);
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u16((uint16x8_t)vpaddq_u8(sums, sums), 0);
}

static inline bytes_total bytes_total_add(bytes_total total, bytes16 bytes)
{
    return (bytes_total)vpadalq_u32((uint64x2_t)total, vpaddlq_u16(vpaddlq_u8((uint8x16_t)bytes)));
}

#endif
