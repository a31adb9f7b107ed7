#include "arch/processor.h"

#include <setjmp.h>
#include <unistd.h>

/* Where a jmp_buf has the two words that glibc scrambles. */
enum { SAVED_RETURN_ADDRESS = 11, SAVED_STACK_POINTER = 13 };

struct sample {
    uintptr_t stack_pointer, return_address;
};

/* Calls _setjmp, and returns what that has saved. In sample_setjmp.S. */
struct sample sample_setjmp(jmp_buf buffer);

unsigned char known_page_shift;

unsigned processor_learn_page_shift(void)
{
    unsigned shift = (unsigned)__builtin_ctz((unsigned)getpagesize());
    __atomic_store_n(&known_page_shift, (unsigned char)shift, __ATOMIC_RELAXED);
    return shift;
}

/* The right rotation is the one under which both words give the same secret. */
struct scrambling processor_scrambling(void)
{
    jmp_buf buffer;
    struct sample sample = sample_setjmp(buffer);
    const unsigned long long *saved = buffer->__jmpbuf;
    for (unsigned rotation = 0; rotation < 64; rotation++) {
        uintptr_t guard = rotate_left(saved[SAVED_STACK_POINTER], -rotation) ^ sample.stack_pointer;
        if ((rotate_left(saved[SAVED_RETURN_ADDRESS], -rotation) ^ guard) == sample.return_address)
            return (struct scrambling){ guard, rotation, true };
    }
    return (struct scrambling){ 0, 0, false };
}
