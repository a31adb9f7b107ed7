/* See arch/optional_registers.h. */
#ifndef BESOM_ARCH_AARCH64_OPTIONAL_REGISTERS_H
#define BESOM_ARCH_AARCH64_OPTIONAL_REGISTERS_H

#include <sys/auxv.h>

/* Four bits of permissions for each of eight keys. The top bit is spare, and says whether memory
 * tags go unchecked. */
#define PROTECTION_KEYS_ALL_ALLOWED 0xf7777777
#define TAGS_UNCHECKED ((uint32_t)1 << 31)

/* Older headers and assemblers lack the names. */
#define HAS_MEMORY_TAGS ((unsigned long)1 << 18)
#define HAS_PERMISSION_OVERLAYS ((unsigned long)1 << 63)
#define TAG_CHECK_OVERRIDE "s3_3_c4_c2_7"
#define PERMISSION_OVERLAYS "s3_3_c10_c2_4"

static inline uint32_t protection_keys_exchange(uint32_t rights)
{
    const uint64_t override_bit = (uint64_t)1 << 25;
    unsigned long features = getauxval(AT_HWCAP2);
    uint64_t keys = 0;
    uint64_t override = 0;
    if (features & HAS_PERMISSION_OVERLAYS)
        __asm__ volatile("mrs %0, " PERMISSION_OVERLAYS "\nmsr " PERMISSION_OVERLAYS ", %1\nisb"
                         : "=&r"(keys)
                         : "r"((uint64_t)(rights & ~TAGS_UNCHECKED))
                         : "memory");
    if (features & HAS_MEMORY_TAGS)
        __asm__ volatile("mrs %0, " TAG_CHECK_OVERRIDE "\nmsr " TAG_CHECK_OVERRIDE ", %1"
                         : "=&r"(override)
                         : "r"(rights & TAGS_UNCHECKED ? override_bit : 0)
                         : "memory");
    return (uint32_t)keys | (override & override_bit ? TAGS_UNCHECKED : 0);
}

/* Writing a NEON register clears the rest of its SVE register. */
static inline void upper_vectors_clear(void)
{
}

#endif
