/* A compute loop that makes no calls keeps its pointers in general-purpose
 * registers alone while another thread collects. */
#include "case.h"

#define REGISTERS "rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15"

/* Not static, because the assembly refers to them by name. */
void *slots[BLOCKS];
atomic_int spinning;

static void *worker(void *unused)
{
    __asm__ volatile(".set .Lslot, 0\n"
                     ".irp r, " REGISTERS "\n"
                     "  mov slots+.Lslot(%%rip), %%\\r\n"
                     "  movq $0, slots+.Lslot(%%rip)\n"
                     "  .set .Lslot, .Lslot + 8\n"
                     ".endr\n"
                     "  movl $1, spinning(%%rip)\n"
                     "1: pause\n"
                     "  cmpl $0, spinning(%%rip)\n"
                     "  jne 1b\n"
                     ".set .Lslot, 0\n"
                     ".irp r, " REGISTERS "\n"
                     "  mov %%\\r, slots+.Lslot(%%rip)\n"
                     "  .set .Lslot, .Lslot + 8\n"
                     ".endr" ::
                         : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
                           "r12", "r13", "r14", "r15", "cc", "memory");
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
