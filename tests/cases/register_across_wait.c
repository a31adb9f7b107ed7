/* Pointers stay in the registers that a call preserves, and nowhere else, while the thread waits in
 * read. Neither libc nor the kernel has any reason to store those in the process's memory. */
#include "case.h"

static void *slots[BLOCKS];
static int channel[2];

/* Moves six slots into registers, reads a byte, and moves them back. */
long hold_across_read(int descriptor, char *byte, void **six);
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
