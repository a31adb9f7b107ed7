/* glibc carries out setuid by signalling every thread, with the signal that it reserves. */
#include "juggle.h"

static void *juggler(void *unused)
{
    juggle();
    return unused;
}

int main(void)
{
    juggle_prepare();
    churn();
    pthread_t threads[] = { start_churner(), spawn(juggler, NULL) };

    while (churning) {
        CHECK(setuid(getuid()) == 0 && setegid(getegid()) == 0);
        sleep_ms(2);
    }
    join(threads[0]);
    join(threads[1]);
    juggle_check();
    return pass();
}
