/* A coroutine library switches stacks in assembly, and its stack is a local array of main's. While
 * it runs, the frames that started it lie below the stack pointer, and are live. */
#include "case.h"

/* Like such libraries, it tells unwinders that the coroutine's first frame is the outermost. */
void call_on(void *stack_top, void (*function)(void));
#ifdef __aarch64__
__asm__(".pushsection .text\n"
        "call_on:\n"
        "  .cfi_startproc\n"
        "  stp x19, x30, [sp, #-16]!\n"
        "  mov x19, sp\n"
        "  mov sp, x0\n"
        "  .cfi_undefined x30\n"
        "  blr x1\n"
        "  mov sp, x19\n"
        "  ldp x19, x30, [sp], #16\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".popsection");
#else
__asm__(".pushsection .text\n"
        "call_on:\n"
        "  .cfi_startproc\n"
        "  push %rbx\n"
        "  mov %rsp, %rbx\n"
        "  mov %rdi, %rsp\n"
        "  .cfi_undefined %rip\n"
        "  call *%rsi\n"
        "  mov %rbx, %rsp\n"
        "  pop %rbx\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".popsection");
#endif

NOINLINE static void schedule(void *stack_top)
{
    void *slots[BLOCKS];

    blocks_new(slots);
    scrub();
    call_on(stack_top, churn);
    blocks_check(slots);
}

static void *host(void *unused)
{
    _Alignas(16) char stack[256 * KB];

    schedule(stack + sizeof stack);
    return unused;
}

int main(void)
{
    host(NULL);
    join(spawn(host, NULL));
    return pass();
}
