/* A thread naps all the time, so that its waits often end in the middle of a collection. */
#include "juggle.h"

int main(void)
{
    juggle_prepare();
    scrub();
    pthread_t background = start_churner();

    while (churning) {
        juggle_move(in_global, in_heap);
        CHECK(usleep(1) == 0);
        juggle_move(in_heap, in_global);
        CHECK(usleep(1) == 0);
    }
    join(background);
    juggle_check();
    return pass();
}
