/* A vectorised copy holds pointers in vector registers alone, in their upper lanes too. */
#include "case.h"

/* Not static, because the assembly refers to them by name. */
_Alignas(64) void *slots[BLOCKS];
atomic_int spinning;

/* Moves the slots into the registers, spins, and moves them back. */
#define HOLD(move, bytes, registers)                           \
    __asm__ volatile(".set .Lslot, 0\n"                        \
                     ".irp r, " registers "\n"                 \
                     "  " move " slots+.Lslot(%%rip), %%\\r\n" \
                     "  .set .Lslot, .Lslot + " bytes "\n"     \
                     ".endr\n"                                 \
                     "  lea slots(%%rip), %%rdi\n"             \
                     "  mov $32, %%ecx\n"                      \
                     "  xor %%eax, %%eax\n"                    \
                     "  rep stosq\n"                           \
                     "  movl $1, spinning(%%rip)\n"            \
                     "1: pause\n"                              \
                     "  cmpl $0, spinning(%%rip)\n"            \
                     "  jne 1b\n"                              \
                     ".set .Lslot, 0\n"                        \
                     ".irp r, " registers "\n"                 \
                     "  " move " %%\\r, slots+.Lslot(%%rip)\n" \
                     "  .set .Lslot, .Lslot + " bytes "\n"     \
                     ".endr" ::                                \
                         : "rax", "rcx", "rdi", "cc", "memory")

static void *worker(void *unused)
{
    if (__builtin_cpu_supports("avx512f"))
        HOLD("vmovdqa64", "64", "zmm1, zmm15, zmm16, zmm31");
    else if (__builtin_cpu_supports("avx"))
        HOLD("vmovdqa", "32", "ymm1, ymm3, ymm5, ymm7, ymm9, ymm11, ymm13, ymm15");
    else
        HOLD("movdqa", "16",
             "xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7, xmm8, xmm9, xmm10, xmm11, xmm12, "
             "xmm13, xmm14, xmm15");
    return unused;
}

int main(void)
{
    blocks_new(slots);
    scrub();
    pthread_t thread = spawn(worker, NULL);

    while (!spinning)
        sleep_ms(1);
    churn();
    spinning = 0;
    join(thread);
    blocks_check(slots);
    return pass();
}
