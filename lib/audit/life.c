#include "audit/life.h"

#include "audit/account.h"
#include "audit/audit.h"
#include "audit/pace.h"
#include "base/message.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "os/clock.h"
#include "os/metadata.h"
#include "os/readiness.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/program_signals.h"

#include <errno.h>
#include <stdlib.h>

/* A lock that stays taken for longer is held by the code that a signal handler has interrupted, or
 * by a collection that waits for that code. */
#define LOCK_PATIENCE (2 * SECOND)
#define COLLECTION_PATIENCE (20 * SECOND)

void audited_start(void)
{
    if (!options.audit[0])
        return;
    if (options.trial && !sandbox_allows(ABLE_TO_JOIN_AUDIT)) {
        message_print("this process cannot report to the audit: a seccomp filter would kill it");
        return;
    }
    if (!ledger_attach(options.audit))
        return;
    metadata_deferred_signals = PROGRAM_SIGNALS;
    account_open();
}

bool audited_hold_off(void)
{
    return ledger && program_signals_defer();
}

void audited_reset_after_fork(void)
{
    account_reset_after_fork();
    audit_reset_after_fork();
}

/* The collector's lock keeps out the pauses, which hold the others for any length of time. */
static bool holds_no_lock(void)
{
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    bool is_free = lock_take_within(LOCK_COLLECTOR, COLLECTION_PATIENCE);
    if (is_free) {
        const uint32_t others = LOCKS_FROM(LOCK_ANNOTATIONS, LOCK_METADATA);
        is_free = locks_take(others, LOCK_PATIENCE);
        locks_give(LOCK_BIT(LOCK_COLLECTOR) | (is_free ? others : 0));
    }
    signal_mask_restore(mask);
    return is_free;
}

static bool make_last_check(void)
{
    if (process_may_have_orphaned_locks()) {
        account_explain("a fork that ran no handlers may have left Besom's locks taken");
        return false;
    }
    if (!holds_no_lock()) {
        account_explain("it ended in a signal handler that had interrupted Besom");
        return false;
    }
    return !schedule_collect(false, 0);
}

/* No system call is safe here. The attempt at a check only records why it is skipped. */
static void finish_when_forbidden(void)
{
    if (!process_is_ready())
        return;
    if (account_is_owing())
        schedule_collect_unless_busy(0);
    else
        account_close();
}

/* The child of a vfork, and that of a bare fork until Besom notices it, has its parent's account.
 */
static bool has_own_account(void)
{
    if (!process_is_ready() && !process_may_have_orphaned_locks())
        process_start();
    return process_is_own();
}

static void finish(bool always_checks)
{
    int saved_errno = errno;
    if (schedule_is_forbidden()) {
        finish_when_forbidden();
    } else if (has_own_account()) {
        bool needs_check = account_is_owing() || audit_has_condemned();
        bool was_checked = (needs_check || always_checks) && make_last_check();
        if ((was_checked && !audit_has_missed_most()) || !account_is_owing())
            account_close();
    }
    errno = saved_errno;
}

void audited_finish(void)
{
    if (ledger)
        finish(false);
}

void audited_exit(void)
{
    if (ledger)
        finish(true);
}

void audited_continue(void)
{
    if (ledger && (schedule_is_forbidden() || process_is_own()))
        account_reopen();
}

static void at_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    signal_mask_block(PROGRAM_SIGNALS);
    audited_finish();
    program_signal_die_of(number);
}

/* These are the signals by which a process is told that its work is over. */
void audited_prepare(void)
{
    if (!ledger)
        return;
    (void)at_quick_exit(audited_finish);
    /* The first process of a namespace does not die of them. */
    if (!sandbox_is_known_to_allow(ABLE_TO_AUDIT_IN_DETAIL) || raw_syscall(SYS_getpid) == 1)
        return;
    program_signals_catch_fatal(at_fatal_signal, signal_bit(SIGTERM) | signal_bit(SIGINT) |
                                                     signal_bit(SIGHUP) | signal_bit(SIGPIPE));
}
