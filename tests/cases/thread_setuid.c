/* glibc carries out setuid by signalling every thread, with the signal that it reserves. */
#include "spin.h"

int main(void)
{
    spin_prepare();
    pthread_t thread = spawn(spinner, NULL);

    await_spinning();
    pthread_t background = start_churner();

    while (churning) {
        CHECK(setuid(getuid()) == 0 && setegid(getegid()) == 0);
        sleep_ms(2);
    }
    spinning = 0;
    join(background);
    join(thread);
    spin_check();
    return pass();
}
