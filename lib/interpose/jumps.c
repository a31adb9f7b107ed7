/* Calls that can leave live frames below the stack pointer. __longjmp_chk cannot return to any. */
#include "interpose/interpose.h"

#include "roots/dead_stack.h"

static word_function *before_jump(struct interposer *interposer, const long *arguments)
{
    (void)arguments;
    dead_stacks_distrust();
    return interposer_next(interposer);
}

INTERPOSE_BY_JUMP(longjmp, before_jump);
INTERPOSE_BY_JUMP(_longjmp, before_jump);
INTERPOSE_BY_JUMP(siglongjmp, before_jump);
INTERPOSE_BY_JUMP(setcontext, before_jump);
INTERPOSE_BY_JUMP(swapcontext, before_jump);

/* If Besom comes after libc, the program's jumps pass it by. */
__attribute__((constructor)) static void trust_if_interposed(void)
{
    interposer_next(&interposer_longjmp);
    if (interposer_longjmp.next_is_libc)
        dead_stacks_trust();
}
