/* A filter jumps only forward, so one pass over it finds every instruction that a given call can
 * reach. The pass knows the call's number and architecture, and takes both ways at any other
 * test. */
#include "libc/seccomp_filter.h"

#include "arch/syscall.h"
#include "base/options.h"

#include <linux/seccomp.h>
#include <string.h>

static const uint16_t collector_calls[] = {
    SYS_openat,
    SYS_read,
    SYS_pread64,
    SYS_close,
    SYS_fcntl,
    SYS_fstat,
    SYS_newfstatat,
    SYS_getdents64,
    SYS_ioctl,
    SYS_mmap,
    SYS_mprotect,
    SYS_munmap,
    SYS_madvise,
    SYS_mincore,
    SYS_process_vm_readv,
    SYS_sysinfo,
    SYS_futex,
    SYS_clone,
    SYS_exit,
    SYS_userfaultfd,
    SYS_prlimit64,
    SYS_sched_getaffinity,
    SYS_sched_setaffinity,
    SYS_getcpu,
    SYS_sched_yield,
    SYS_getpid,
    SYS_gettid,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigpending,
    SYS_rt_sigreturn,
    SYS_rt_tgsigqueueinfo,
    SYS_tgkill,
    SYS_dup3,
};

/* Those that snapshots add, under the options that ask for them. */
static const uint16_t snapshot_calls[] = { SYS_write,          SYS_getppid,  SYS_getcwd,
                                           SYS_readlinkat,     SYS_unlinkat, SYS_renameat,
                                           SYS_rt_sigtimedwait };
static const uint16_t listener_calls[] = { SYS_close_range,
                                           SYS_signalfd4,
                                           SYS_socket,
                                           SYS_bind,
                                           SYS_listen,
                                           SYS_accept4,
                                           SYS_ppoll,
                                           SYS_getsockopt,
                                           SYS_setsockopt,
                                           SYS_getresuid,
                                           SYS_prctl,
                                           SYS_pidfd_open,
                                           SYS_pidfd_send_signal,
                                           SYS_wait4 };

/* Those with which an audit names modules and the programs that are started. */
static const uint16_t audit_calls[] = { SYS_readlinkat, SYS_getcwd, SYS_geteuid };

/* What the accumulator may hold on reaching an instruction. None of them means unreachable. */
enum { HOLDS_NUMBER = 1, HOLDS_ARCHITECTURE = 2, HOLDS_UNKNOWN = 4 };

struct walk {
    uint32_t number;
    size_t length;
    uint8_t holds[BPF_MAXINSNS];
};

static void reach(struct walk *walk, size_t index, unsigned holds)
{
    if (index < walk->length)
        walk->holds[index] |= (uint8_t)holds;
}

/* The collector copes with the failure of any call but two. */
static bool is_harmless(const struct sock_filter *instruction, uint32_t number)
{
    uint32_t action = instruction->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(instruction->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            (action == SECCOMP_RET_ERRNO && number != SYS_exit && number != SYS_gettid));
}

static bool test_passes(const struct sock_filter *instruction, uint32_t value)
{
    switch (BPF_OP(instruction->code)) {
    case BPF_JEQ:
        return value == instruction->k;
    case BPF_JGT:
        return value > instruction->k;
    case BPF_JGE:
        return value >= instruction->k;
    default:
        return value & instruction->k;
    }
}

static void follow_jump(struct walk *walk, size_t index, const struct sock_filter *instruction)
{
    unsigned holds = walk->holds[index];
    size_t taken = index + 1 + instruction->jt;
    size_t not_taken = index + 1 + instruction->jf;
    if (BPF_OP(instruction->code) == BPF_JA) {
        reach(walk, index + 1 + instruction->k, holds);
    } else if (BPF_SRC(instruction->code) == BPF_X || holds & HOLDS_UNKNOWN) {
        reach(walk, taken, holds);
        reach(walk, not_taken, holds);
    } else {
        reach(walk, test_passes(instruction, walk->number) ? taken : not_taken,
              holds & HOLDS_NUMBER);
        reach(walk, test_passes(instruction, SYSCALL_ARCHITECTURE) ? taken : not_taken,
              holds & HOLDS_ARCHITECTURE);
    }
}

static unsigned holds_after(const struct sock_filter *instruction, unsigned before)
{
    unsigned class = BPF_CLASS(instruction->code);
    bool loads_field = instruction->code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads_field && instruction->k == offsetof(struct seccomp_data, nr))
        return HOLDS_NUMBER;
    if (loads_field && instruction->k == offsetof(struct seccomp_data, arch))
        return HOLDS_ARCHITECTURE;
    return class == BPF_LDX || class == BPF_ST || class == BPF_STX ? before : HOLDS_UNKNOWN;
}

static bool threatens(const struct sock_filter *code, struct walk *walk)
{
    memset(walk->holds, 0, walk->length);
    reach(walk, 0, HOLDS_UNKNOWN);
    for (size_t index = 0; index < walk->length; index++) {
        const struct sock_filter *instruction = &code[index];
        if (!walk->holds[index])
            continue;
        if (BPF_CLASS(instruction->code) == BPF_JMP)
            follow_jump(walk, index, instruction);
        else if (BPF_CLASS(instruction->code) != BPF_RET)
            reach(walk, index + 1, holds_after(instruction, walk->holds[index]));
        else if (!is_harmless(instruction, walk->number))
            return true;
    }
    return false;
}

static bool threatens_any(const struct sock_filter *code, struct walk *walk, const uint16_t *calls,
                          size_t count)
{
    for (size_t index = 0; index < count; index++) {
        walk->number = calls[index];
        if (threatens(code, walk))
            return true;
    }
    return false;
}

bool seccomp_filter_threatens_collector(const struct sock_filter *code, size_t length)
{
    if (length > BPF_MAXINSNS)
        return false; /* the kernel refuses it */
    struct walk walk = { .length = length };
    return threatens_any(code, &walk, collector_calls, COUNT_OF(collector_calls)) ||
           ((options.snapshot[0] || options.listen) &&
            threatens_any(code, &walk, snapshot_calls, COUNT_OF(snapshot_calls))) ||
           (options.audit[0] && threatens_any(code, &walk, audit_calls, COUNT_OF(audit_calls))) ||
           (options.listen && threatens_any(code, &walk, listener_calls, COUNT_OF(listener_calls)));
}
