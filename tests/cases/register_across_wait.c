/* Pointers stay in the registers that a call preserves, and nowhere else, while the thread waits in
 * read. Neither libc nor the kernel has any reason to store those in the process's memory. */
#include "case.h"

static void *slots[BLOCKS];
static int channel[2];

/* Moves six slots into registers, reads a byte, and moves them back. */
long hold_across_read(int descriptor, char *byte, void **six);
#ifdef __aarch64__
__asm__(".pushsection .text\n"
        "hold_across_read:\n"
        "  stp x2, x30, [sp, #-64]!\n"
        "  stp x19, x24, [sp, #16]\n"
        "  stp x28, x29, [sp, #32]\n"
        "  stp d8, d15, [sp, #48]\n"
        "  ldp x19, x24, [x2]\n"
        "  ldp x28, x29, [x2, #16]\n"
        "  ldp d8, d15, [x2, #32]\n"
        "  .irp offset, 0, 16, 32\n"
        "    stp xzr, xzr, [x2, #\\offset]\n"
        "  .endr\n"
        "  mov x2, #1\n"
        "  bl read\n"
        "  ldp x2, x30, [sp]\n"
        "  stp x19, x24, [x2]\n"
        "  stp x28, x29, [x2, #16]\n"
        "  stp d8, d15, [x2, #32]\n"
        "  ldp x19, x24, [sp, #16]\n"
        "  ldp x28, x29, [sp, #32]\n"
        "  ldp d8, d15, [sp, #48]\n"
        "  add sp, sp, #64\n"
        "  ret\n"
        ".popsection");
#else
__asm__(".pushsection .text\n"
        "hold_across_read:\n"
        "  .set .Lslot, 0\n"
        "  .irp r, rbx, rbp, r12, r13, r14, r15\n"
        "    push %\\r\n"
        "    mov .Lslot(%rdx), %\\r\n"
        "    movq $0, .Lslot(%rdx)\n"
        "    .set .Lslot, .Lslot + 8\n"
        "  .endr\n"
        "  push %rdx\n"
        "  mov $1, %edx\n"
        "  call read@PLT\n"
        "  pop %rdx\n"
        "  .irp r, r15, r14, r13, r12, rbp, rbx\n"
        "    .set .Lslot, .Lslot - 8\n"
        "    mov %\\r, .Lslot(%rdx)\n"
        "    pop %\\r\n"
        "  .endr\n"
        "  ret\n"
        ".popsection");
#endif

enum { THREADS = 5, HELD = 6 };

static void *worker(void *six)
{
    char byte;

    sem_post(&parked);
    CHECK(hold_across_read(channel[0], &byte, six) == 1);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];

    /* The first call binds the symbol, which leaves copies of the registers on the stack. */
    CHECK(pipe(channel) == 0 && read(channel[0], threads, 0) == 0);
    blocks_new(slots);
    scrub();
    for (int i = 0; i < THREADS; i++) {
        threads[i] = spawn(worker, &slots[i * HELD]);
        await(&parked);
    }
    sleep_ms(20);
    churn();
    CHECK(write(channel[1], "12345", THREADS) == THREADS);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    blocks_check(slots);
    return pass();
}
