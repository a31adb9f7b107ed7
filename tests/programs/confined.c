/* Runs a command under a system call filter. confinement.py gives the modes their names.
 *
 *   confined container COMMAND...    refuses those of the calls that Docker's default profile
 *                                    refuses which matter to a collector
 *   confined old-kernel COMMAND...   the same, and /proc answers no ioctl, as before Linux 6.7
 *   confined CALL,CALL... COMMAND... kills the process on any other call, as systemd does */
#include <errno.h>
#include <seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_NOT_CONFINED = 125, STATUS_NOT_RUN = 127 };

#define USERFAULTFD_IOC_NEW 0xaa00U
#define PAGEMAP_SCAN 0xc0606610U
#define PROCMAP_QUERY 0xc0686611U

static void require(int result, const char *step)
{
    if (result == 0)
        return;
    fprintf(stderr, "confined: %s: %s\n", step, strerror(-result));
    exit(STATUS_NOT_CONFINED);
}

static void add_rule(scmp_filter_ctx filter, const char *name, uint32_t action)
{
    require(seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0), name);
}

static void refuse_ioctl(scmp_filter_ctx filter, uint32_t request, int error)
{
    struct scmp_arg_cmp is_request = SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, request);
    require(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), SCMP_SYS(ioctl), 1, is_request),
            "ioctl");
}

static scmp_filter_ctx container_filter(void)
{
    static const char *const refused[] = { "userfaultfd",
                                           "io_uring_setup",
                                           "perf_event_open",
                                           "process_madvise",
                                           "pidfd_getfd",
                                           "unshare",
                                           "bpf",
                                           "kcmp" };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        add_rule(filter, refused[i], SCMP_ACT_ERRNO(EPERM));
    add_rule(filter, "clone3", SCMP_ACT_ERRNO(ENOSYS));
    refuse_ioctl(filter, USERFAULTFD_IOC_NEW, EPERM);
    return filter;
}

static scmp_filter_ctx old_kernel_filter(void)
{
    scmp_filter_ctx filter = container_filter();
    refuse_ioctl(filter, PAGEMAP_SCAN, ENOTTY);
    refuse_ioctl(filter, PROCMAP_QUERY, ENOTTY);
    return filter;
}

/* The lists name other architectures' calls too, which have no number here. */
static scmp_filter_ctx killing_filter(char *allowed)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    for (const char *name; (name = strsep(&allowed, ","));)
        if (seccomp_syscall_resolve_name(name) >= 0)
            add_rule(filter, name, SCMP_ACT_ALLOW);
    return filter;
}

int main(int argc, char **argv)
{
    require(argc > 2 ? 0 : -EINVAL, "a filter and a command are needed");
    scmp_filter_ctx filter = strcmp(argv[1], "container") == 0    ? container_filter()
                             : strcmp(argv[1], "old-kernel") == 0 ? old_kernel_filter()
                                                                  : killing_filter(argv[1]);
    require(seccomp_load(filter), "loading the filter");
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return STATUS_NOT_RUN;
}
