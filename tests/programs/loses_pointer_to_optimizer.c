/* Valid C that forms no pointer outside its block. Yet gcc's induction-variable optimization keeps
 * only `slots - first` while the loop runs. */
#include <stdlib.h>
#include <string.h>

static void *volatile latest;

__attribute__((noinline)) static void make_garbage(void)
{
    for (int count = 0; count < 1000; count++)
        memset(latest = malloc(64), 0x55, 64);
}

__attribute__((noinline)) static long count_visits(long first, long last)
{
    long *slots = calloc(last - first, sizeof *slots);
    long sum = 0;
    for (int pass = 0; pass < 200; pass++) {
        for (long id = first; id < last; id++) {
            sum += slots[id - first]++;
            if (id == first + 1)
                make_garbage();
        }
    }
    return sum;
}

int main(void)
{
    volatile long first = 100000;
    volatile long last = 100008;
    return count_visits(first, last) != 8 * (199 * 200 / 2);
}
