/* Sparse tables that together outgrow the machine are freed, and the program then forks. The kernel
 * refuses to fork a process with one accounted mapping that large. */
#include "case.h"
#include <sys/sysinfo.h>

int main(void)
{
    struct sysinfo machine;
    void *tables[3];

    CHECK(sysinfo(&machine) == 0);
    /* Where overcommit is strict, some of these are refused, which is as good. */
    for (size_t i = 0; i < COUNT(tables); i++)
        tables[i] = malloc((machine.totalram + machine.totalswap) * machine.mem_unit / 5 * 2);
    for (size_t i = 0; i < COUNT(tables); i++)
        free(tables[i]);

    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        _exit(0);
    expect_exit(child, 0);
    return pass();
}
