/* For cases in which a thread that looked idle is running after all. It spins with the only
 * pointers to some blocks in its registers, so they are lost unless it is really stopped. */
#ifndef SPIN_H
#define SPIN_H

#include "case.h"

#define SPIN_REGISTERS "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"

static void *spin_slots[BLOCKS];
static atomic_int spinning;

HELPER void spin_prepare(void)
{
    blocks_new(spin_slots);
    scrub();
}

/* Makes no calls, so nothing but a signal can stop it. Returns when `spinning` is cleared. */
HELPER void spin(void)
{
#ifdef __aarch64__
    __asm__ volatile(".irp n, " SPIN_REGISTERS "\n"
                     "  ldr q\\n, [%1, #16 * \\n]\n"
                     "  stp xzr, xzr, [%1, #16 * \\n]\n"
                     ".endr\n"
                     "  mov w9, #1\n"
                     "  str w9, [%0]\n"
                     "1: yield\n"
                     "  ldr w9, [%0]\n"
                     "  cbnz w9, 1b\n"
                     ".irp n, " SPIN_REGISTERS "\n"
                     "  str q\\n, [%1, #16 * \\n]\n"
                     ".endr\n"
                     :
                     : "r"(&spinning), "r"(spin_slots)
                     : "x9", SCRATCH_VECTORS, "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",
                       "memory");
#else
    __asm__ volatile(".irp n, " SPIN_REGISTERS "\n"
                     "  movdqu 16 * \\n(%1), %%xmm\\n\n"
                     "  movq $0, 16 * \\n(%1)\n"
                     "  movq $0, 16 * \\n + 8(%1)\n"
                     ".endr\n"
                     "  movl $1, (%0)\n"
                     "1: pause\n"
                     "  cmpl $0, (%0)\n"
                     "  jne 1b\n"
                     ".irp n, " SPIN_REGISTERS "\n"
                     "  movdqu %%xmm\\n, 16 * \\n(%1)\n"
                     ".endr"
                     :
                     : "r"(&spinning), "r"(spin_slots)
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc",
                       "memory");
#endif
}

HELPER void spin_check(void)
{
    blocks_check(spin_slots);
}

HELPER void *spinner(void *unused)
{
    spin();
    return unused;
}

HELPER void await_spinning(void)
{
    while (!spinning)
        sleep_ms(1);
}

HELPER void churn_while_spinning(void)
{
    await_spinning();
    churn();
    spinning = 0;
}

/* Once a thread has posted `parked` and had time to block: lets `disturb` make it spin. */
HELPER void churn_after(void (*disturb)(pthread_t), pthread_t thread)
{
    await(&parked);
    sleep_ms(20);
    disturb(thread);
    churn_while_spinning();
}

HELPER void send_usr1(pthread_t thread)
{
    CHECK(pthread_kill(thread, SIGUSR1) == 0);
}

#endif
