/* A vectorised copy holds pointers in vector registers alone, in their upper lanes too. */
#include "case.h"

/* Not static, because the assembly refers to them by name. */
_Alignas(64) void *slots[BLOCKS];
atomic_int spinning;

#ifdef __aarch64__
#include <sys/auxv.h>
#include <sys/prctl.h>

/* Moves the slots into the registers, spins, and moves them back. A system call would clear the
 * upper lanes. */
#define HOLD(place, registers)                                         \
    __asm__ volatile(".arch_extension sve\n.set .Lslot, 0\n"           \
                     ".irp r, " registers "\n"                         \
                     "  ldr \\r, [%1, " place "]\n"                    \
                     "  .set .Lslot, .Lslot + 1\n"                     \
                     ".endr\n"                                         \
                     ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" \
                     "  stp xzr, xzr, [%1, #16 * \\n]\n"               \
                     ".endr\n"                                         \
                     "  mov w9, #1\n"                                  \
                     "  str w9, [%0]\n"                                \
                     "1: yield\n"                                      \
                     "  ldr w9, [%0]\n"                                \
                     "  cbnz w9, 1b\n"                                 \
                     ".set .Lslot, 0\n"                                \
                     ".irp r, " registers "\n"                         \
                     "  str \\r, [%1, " place "]\n"                    \
                     "  .set .Lslot, .Lslot + 1\n"                     \
                     ".endr"                                           \
                     :                                                 \
                     : "r"(&spinning), "r"(slots)                      \
                     : "x9", SCRATCH_VECTORS, "memory")

static int vector_bytes(int most)
{
    return getauxval(AT_HWCAP) & HWCAP_SVE ? prctl(PR_SVE_SET_VL, most) & PR_SVE_VL_LEN_MASK : 16;
}

/* The longest vectors overflow the usual room in a signal's frame. */
static void *worker(void *unused)
{
    if (vector_bytes(256) == 256)
        HOLD("#.Lslot, mul vl", "z31");
    else if (vector_bytes(32) == 32)
        HOLD("#.Lslot, mul vl", "z0, z1, z6, z7, z16, z17, z30, z31");
    else
        HOLD("#16 * .Lslot",
             "q0, q1, q2, q3, q4, q5, q6, q7, q16, q17, q18, q19, q28, q29, q30, q31");
    return unused;
}
#else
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
#endif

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
