#include "leaks/spare_descriptors.h"

#include "os/sandbox.h"
#include "os/signal_mask.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NEEDED = 4, FIRST_CLOSED = STDERR_FILENO + 1 };

bool spare_descriptors_are_needed(void)
{
    long opened[NEEDED];
    for (size_t i = 0; i < NEEDED; i++)
        opened[i] = raw_syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < NEEDED && opened[i] >= 0; i++)
        raw_syscall(SYS_close, opened[i]);
    struct rlimit limit = { 0, 0 };
    return opened[NEEDED - 1] == -EMFILE &&
           raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0 &&
           limit.rlim_cur > FIRST_CLOSED;
}

void spare_descriptors_call(void (*function)(void *context), void *context)
{
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    long copy = syscall_if(ABLE_TO_TRY, SYS_clone, 0);
    if (copy == 0) {
        for (int number = FIRST_CLOSED; number < FIRST_CLOSED + NEEDED; number++)
            raw_syscall(SYS_close, number);
        function(context);
        raw_syscall(SYS_exit_group, 0);
    }
    while (copy > 0 && raw_syscall(SYS_wait4, copy, NULL, __WCLONE, NULL) == -EINTR)
        continue;
    signal_mask_restore(mask);
}
