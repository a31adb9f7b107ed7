/* A compute loop that makes no calls keeps its pointers in general-purpose
 * registers alone while another thread collects. */
#include "case.h"

#define REGISTERS "rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15"

/* Not static, because the assembly refers to them by name. */
void *slots[BLOCKS];
atomic_int spinning;

static void *worker(void *unused)
{
#ifdef __aarch64__
    __asm__ volatile(
        "adrp x0, slots\n"
        "add x0, x0, :lo12:slots\n"
        ".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,30\n"
        "  ldr x\\n, [x0, #8 * \\n]\n"
        "  str xzr, [x0, #8 * \\n]\n"
        ".endr\n"
        "  adrp x0, spinning\n"
        "  mov w1, #1\n"
        "  str w1, [x0, :lo12:spinning]\n"
        "1: ldr w1, [x0, :lo12:spinning]\n"
        "  cbnz w1, 1b\n"
        "adrp x0, slots\n"
        "add x0, x0, :lo12:slots\n"
        ".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,30\n"
        "  str x\\n, [x0, #8 * \\n]\n"
        ".endr\n" ::
            : SCRATCH_REGISTERS, "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
              "x28", "x30", "memory");
#else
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
#endif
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
