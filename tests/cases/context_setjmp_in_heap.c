/* Each task keeps its jmp_buf in a block. A pointer that was in %rbp exists only there,
 * scrambled. On AArch64 that happens to the stack pointer instead. */
#undef _FORTIFY_SOURCE /* Its longjmp check forbids jumping to a deeper frame. */
#include "case.h"
#include <setjmp.h>

static jmp_buf scheduler, *tasks[BLOCKS];
static unsigned current;

/* Saves a context with `pointer` in %rbp, and returns. A jump to it calls resumed(pointer). */
void suspend_with_rbp(jmp_buf context, void *pointer);
#ifdef __aarch64__
/* _setjmp would use such a stack, so the pointer takes its place afterwards. */
__asm__(".pushsection .text\n"
        "suspend_with_rbp:\n"
        "  stp x29, x30, [sp, #-32]!\n"
        "  stp x0, x1, [sp, #16]\n"
        "  mov x29, sp\n"
        "  bl _setjmp\n"
        "  mov x1, sp\n"
        "  mov sp, x29\n"
        "  cbnz w0, 1f\n"
        "  ldp x0, x2, [sp, #16]\n"
        "  ldr x3, [x0, #13 * 8]\n"
        "  eor x3, x3, x1\n"
        "  eor x3, x3, x2\n"
        "  str x3, [x0, #13 * 8]\n"
        "  ldp x29, x30, [sp], #32\n"
        "  ret\n"
        "1:\n"
        "  mov x0, x1\n"
        "  bl resumed\n"
        ".popsection");
#else
__asm__(".pushsection .text\n"
        "suspend_with_rbp:\n"
        "  push %rbp\n"
        "  mov %rsi, %rbp\n"
        "  call _setjmp@PLT\n"
        "  test %eax, %eax\n"
        "  jnz 1f\n"
        "  pop %rbp\n"
        "  ret\n"
        "1:\n"
        "  mov %rbp, %rdi\n"
        "  call resumed\n"
        ".popsection");
#endif

__attribute__((used)) static void resumed(void *block)
{
    block_check(block, current);
    _longjmp(scheduler, 1);
}

NOINLINE static void start(void)
{
    tasks[current] = must_alloc(current % 2 ? sizeof(jmp_buf) : 64 * KB);
    suspend_with_rbp(*tasks[current], block_new(current));
}

int main(void)
{
    for (current = 0; current < BLOCKS; current++)
        start();
    churn();
    for (current = 0; current < BLOCKS; current++)
        if (!_setjmp(scheduler))
            _longjmp(*tasks[current], 1);
    return pass();
}
