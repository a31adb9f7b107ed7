/* Each thread leaves a block's address in a frame that has returned, and waits. From glibc 2.42
 * their stacks share one mapping. Prints how many of the blocks a collection keeps. */
#include "harness.h"

enum { THREADS = 8, DEAD_FRAME_WORDS = 16384 };

static hidden blocks[THREADS];

NOINLINE static void leave_in_dead_frame(hidden block)
{
    void *volatile frame[DEAD_FRAME_WORDS];
    frame[0] = reveal(block);
    (void)frame[0];
}

static void *leave_and_park(void *block)
{
    leave_in_dead_frame(*(hidden *)block);
    park();
    return NULL;
}

int main(void)
{
    besom_disable();
    for (size_t i = 0; i < THREADS; i++) {
        blocks[i] = hidden_new(BESOM_TRACKED, BLOCK_SIZE);
        spawn(leave_and_park, &blocks[i]);
        await(&parked);
    }
    besom_enable();
    collect_full();
    int kept = 0;
    for (size_t i = 0; i < THREADS; i++)
        kept += is_allocated(blocks[i]);
    printf("%d\n", kept);
    return 0;
}
