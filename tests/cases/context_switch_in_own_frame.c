/* A function with a frame pointer runs another on an array in its own frame. The chain of frames
 * looks whole, yet its variables below the array lie below the stack pointer. */
#include "case.h"

enum { STACK_BYTES = 128 * 1024 };

NOINLINE static void host(void)
{
    struct {
        void *slots[BLOCKS];
        _Alignas(16) char stack[STACK_BYTES];
    } frame;

    /* Asking for the frame's address makes the compiler keep a frame pointer. */
    CHECK((char *)__builtin_frame_address(0) != frame.stack);
    blocks_new(frame.slots);
    scrub();
#ifdef __aarch64__
    /* Only with alloca is the frame found by the frame pointer. */
    __asm__ volatile("mov x19, sp\n"
                     "mov sp, %0\n"
                     "blr %1\n"
                     "mov sp, x19\n"
                     :
                     : "r"(frame.stack + STACK_BYTES), "r"(churn),
                       "r"(__builtin_alloca(getpid() % 2 + 1))
                     : SCRATCH_REGISTERS, SCRATCH_VECTORS, "x19", "x30", "cc", "memory");
#else
    __asm__ volatile("mov %%rsp, %%rbx\n"
                     "mov %0, %%rsp\n"
                     "call *%1\n"
                     "mov %%rbx, %%rsp"
                     :
                     : "r"(frame.stack + STACK_BYTES), "r"(churn)
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc",
                       "memory");
#endif
    blocks_check(frame.slots);
}

int main(void)
{
    host();
    return pass();
}
