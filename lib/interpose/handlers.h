/* The handlers that serve both a libc function and its system call, by the file that has them. */
#ifndef BESOM_INTERPOSE_HANDLERS_H
#define BESOM_INTERPOSE_HANDLERS_H

#include "interpose/interpose.h"

/* waits.c */
call_handler handle_wait4, handle_waitid;

/* fragile_waits.c */
call_handler handle_epoll_wait, handle_wait_timed_by_fourth, handle_semop, handle_sigtimedwait;

/* transfers.c */
call_handler handle_write, handle_writev, handle_sendmsg, handle_sendmmsg;
call_handler handle_read, handle_readv, handle_recv, handle_recvmsg, handle_recvmmsg;
call_handler handle_mq_send, handle_mq_receive, handle_msgsnd, handle_msgrcv;

/* registrations.c */
call_handler handle_epoll_ctl, handle_sigaltstack, handle_timer_delete;
call_handler handle_kernel_timer_create, handle_kernel_mq_notify;

/* Takes the result of recording a pointer, and stops collecting if there was no memory for it. */
void require_recorded(bool recorded);

/* signals.c */
call_handler handle_kernel_sigaction, handle_sigqueueinfo, handle_tgsigqueueinfo;
call_handler handle_pidfd_send_signal;

/* mappings.c */
call_handler handle_page_change, handle_mmap, handle_mremap, handle_madvise, handle_shmat,
    handle_shmdt;
call_handler handle_process_madvise, handle_userfaultfd, handle_ioctl;
call_handler handle_setrlimit, handle_prlimit, handle_mlockall;

/* confinement.c */
call_handler handle_confinement, handle_jailing, handle_prctl, handle_seccomp;

/* exits.c */
call_handler handle_exit, handle_thread_exit;
bool thread_exit_ends_process(void);

/* programs.c */
call_handler handle_execve, handle_execveat;

/* processes.c */
void prepare_for_clone(uint64_t flags);

#endif
