/* Start-up: runs a program many times, and prints its median time and peak. The settings reach only
 * the program, so this driver is the same beside every heap.
 * Usage: startup PATH [NAME=VALUE...]. */
#include "workload.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STARTS = 1001 };

static int compare(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static double median(uint64_t values[STARTS])
{
    qsort(values, STARTS, sizeof *values, compare);
    uint64_t middle = values[STARTS / 2];
    return (double)middle;
}

/* Not vfork: the child's peak would start at the whole size of this process. */
static uint64_t peak_kib_of_run(char **command)
{
    pid_t child = fork();
    if (child == 0) {
        execv(command[0], command);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
        fprintf(stderr, "%s failed\n", command[0]);
        exit(1);
    }
    return (uint64_t)usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    for (int i = 2; i < argc; i++)
        putenv(argv[i]);
    static uint64_t times_ns[STARTS], peaks_kib[STARTS];
    for (size_t i = 0; i < STARTS; i++) {
        uint64_t start = now_ns();
        peaks_kib[i] = peak_kib_of_run((char *[]){ argv[1], NULL });
        times_ns[i] = now_ns() - start;
    }
    printf("{\"seconds\": %.9f, \"own_peak_mib\": %.3f}\n", median(times_ns) / 1e9,
           median(peaks_kib) / 1024);
    return 0;
}
