/* syscall(), by which a program can make any of the interposed calls under another name. */
#include "interpose/handlers.h"

#include "arch/syscall.h"
#include "interpose/readable.h"
#include "process/hooks.h"

static long handle_asynchronous_setup(struct call *call)
{
    process_stop_tracking("the program uses asynchronous I/O");
    return call_directly(call);
}

static long handle_ring_setup(struct call *call)
{
    long result = call_directly(call);
    if (result >= 0)
        process_note_ring();
    return result;
}

static call_handler *blocking_handler_for(int number)
{
    switch (number) {
    case SYS_futex:
    case SYS_futex_waitv:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYSCALL_POLL:
    case SYS_ppoll:
    case SYSCALL_SELECT:
    case SYS_pselect6:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case SYS_io_uring_enter:
    case SYSCALL_PAUSE:
    case SYS_rt_sigsuspend:
    case SYS_accept:
    case SYS_accept4:
        return call_waiting;
    case SYS_connect:
    case SYS_getrandom:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_copy_file_range:
        return call_blocking;
    case SYS_wait4:
        return handle_wait4;
    case SYS_waitid:
        return handle_waitid;
    case SYSCALL_EPOLL_WAIT:
    case SYS_epoll_pwait:
        return handle_epoll_wait;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return handle_wait_timed_by_fourth;
    case SYS_semop:
        return handle_semop;
    case SYS_rt_sigtimedwait:
        return handle_sigtimedwait;
    default:
        return NULL;
    }
}

static call_handler *transfer_handler_for(int number)
{
    switch (number) {
    case SYS_write:
    case SYS_sendto:
        return handle_write;
    case SYS_writev:
    case SYS_pwritev2:
        return handle_writev;
    case SYS_sendmsg:
        return handle_sendmsg;
    case SYS_sendmmsg:
        return handle_sendmmsg;
    case SYS_mq_timedsend:
        return handle_mq_send;
    case SYS_msgsnd:
        return handle_msgsnd;
    case SYS_read:
        return handle_read;
    case SYS_readv:
    case SYS_preadv2:
        return handle_readv;
    case SYS_recvfrom:
        return handle_recv;
    case SYS_recvmsg:
        return handle_recvmsg;
    case SYS_recvmmsg:
        return handle_recvmmsg;
    case SYS_mq_timedreceive:
        return handle_mq_receive;
    case SYS_msgrcv:
        return handle_msgrcv;
    case SYS_epoll_ctl:
        return handle_epoll_ctl;
    case SYS_sigaltstack:
        return handle_sigaltstack;
    case SYS_timer_create:
        return handle_kernel_timer_create;
    case SYS_timer_delete:
        return handle_timer_delete;
    case SYS_mq_notify:
        return handle_kernel_mq_notify;
    case SYS_rt_sigqueueinfo:
        return handle_sigqueueinfo;
    case SYS_rt_tgsigqueueinfo:
        return handle_tgsigqueueinfo;
    case SYS_pidfd_send_signal:
        return handle_pidfd_send_signal;
    default:
        return blocking_handler_for(number);
    }
}

/* NULL for a call that is none of Besom's business. */
static call_handler *handler_for(int number)
{
    switch (number) {
    case SYS_rt_sigaction:
        return handle_kernel_sigaction;
    case SYS_exit:
        return handle_thread_exit;
    case SYS_exit_group:
        return handle_exit;
    case SYS_execve:
        return handle_execve;
    case SYS_execveat:
        return handle_execveat;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_munmap:
        return handle_page_change;
    case SYS_shmat:
        return handle_shmat;
    case SYS_shmdt:
        return handle_shmdt;
    case SYS_mmap:
        return handle_mmap;
    case SYS_mremap:
        return handle_mremap;
    case SYS_madvise:
        return handle_madvise;
    case SYS_setrlimit:
        return handle_setrlimit;
    case SYS_prlimit64:
        return handle_prlimit;
    case SYS_mlockall:
        return handle_mlockall;
    case SYS_io_setup:
        return handle_asynchronous_setup;
    case SYS_io_uring_setup:
        return handle_ring_setup;
    case SYS_process_madvise:
        return handle_process_madvise;
    case SYS_userfaultfd:
        return handle_userfaultfd;
    case SYS_ioctl:
        return handle_ioctl;
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
    case SYS_setfsuid:
    case SYS_setgid:
    case SYS_setregid:
    case SYS_setresgid:
    case SYS_setfsgid:
    case SYS_setgroups:
    case SYS_capset:
        return handle_confinement;
    case SYS_unshare:
    case SYS_setns:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_landlock_restrict_self:
        return handle_jailing;
    case SYS_prctl:
        return handle_prctl;
    case SYS_seccomp:
        return handle_seccomp;
    default:
        return transfer_handler_for(number);
    }
}

static word_function handle_syscall;

/* Other calls go on by a jump, because some of them return on another stack or read this one. */
static word_function *route(struct interposer *interposer, const long *words)
{
    /* The kernel too looks only at the low half, and callers pass an int. */
    int number = (int)words[0];
    const uint64_t *clone3_flags = (const uint64_t *)words[1];
    if (number == SYS_clone)
        prepare_for_clone((uint64_t)words[1]);
    else if (number == SYS_clone3 && memory_is_readable(clone3_flags, sizeof *clone3_flags))
        prepare_for_clone(*clone3_flags);
    return handler_for(number) ? handle_syscall : interposer_next(interposer);
}

INTERPOSE_BY_JUMP(syscall, route);

static long handle_syscall(WRAPPER_PARAMETERS, long seventh)
{
    struct call call = { .real.words = { WRAPPER_ARGUMENTS, seventh } };
    return call_through(&interposer_syscall, handler_for((int)first), &call, 1);
}
