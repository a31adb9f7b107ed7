/* Makes everything in the process believe that the time is $SECONDS. */
#include <stdlib.h>
#include <time.h>

time_t time(time_t *unused)
{
    const char *seconds = getenv("SECONDS");
    return seconds ? strtol(seconds, NULL, 10) : 0;
}

int main(void)
{
    free(malloc(1));
}
