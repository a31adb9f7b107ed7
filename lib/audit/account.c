#include "audit/account.h"

#include "arch/syscall.h"
#include "os/sandbox.h"

#include <string.h>
#include <sys/auxv.h>

/* Set at the start and after a fork, when there is one thread. */
static int own_id;
static char own_path[LEDGER_PATH_BYTES];

/* Any thread may close or reopen the account, and the one that flips `is_open` does the rest. */
static atomic_bool is_open;
static _Atomic struct entry_handle own_entry;

static atomic_bool has_ring; /* only ever set */

int account_process(void)
{
    return own_id;
}

void account_reopen(void)
{
    if (!ledger || atomic_exchange(&is_open, true))
        return;
    struct ledger_entry contents = { .status = (struct entry_status){ ENTRY_SETTLED, 0, own_id } };
    memcpy(contents.path, own_path, sizeof own_path);
    struct entry_handle handle = ledger_add(&contents);
    ledger->unlisted_processes += !handle.number;
    own_entry = handle;
}

void account_close(void)
{
    struct entry_handle handle = own_entry;
    if (!atomic_exchange(&is_open, false) || ledger_state(handle) == ENTRY_FOREIGN)
        return;
    ledger->unlisted_processes -= !handle.number;
    ledger_set_state(handle, ENTRY_FREE);
}

void account_open(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    ledger_copy_text(own_path, sizeof own_path, path ? path : "");
    own_id = (int)raw_syscall(SYS_getpid);
    ledger->processes += !ledger_answer_start(own_id, (int)raw_syscall(SYS_getppid));
    account_reopen();
}

void account_reset_after_fork(void)
{
    if (!ledger)
        return;
    own_id = (int)raw_syscall(SYS_getpid);
    ledger->processes++;
    is_open = false;
    account_reopen();
}

void account_note_foreign_malloc(void)
{
    if (ledger_state(own_entry) == ENTRY_SETTLED)
        ledger_set_state(own_entry, ENTRY_FOREIGN);
}

void account_note_allocation(void)
{
    ledger_set_state(own_entry, ENTRY_OWING);
}

void account_note_ring(void)
{
    if (ledger && !atomic_exchange(&has_ring, true))
        ledger_remark(REMARK_RING, own_path);
}

void account_explain(const char *reason)
{
    ledger_set_reason(own_entry, reason);
}

void account_note_check(bool settles)
{
    if (!ledger)
        return;
    ledger->checks++;
    if (ledger_state(own_entry) != ENTRY_FOREIGN)
        ledger_set_state(own_entry, settles ? ENTRY_SETTLED : ENTRY_OWING);
}

void account_note_skip(const char *reason)
{
    if (!ledger)
        return;
    ledger->skips++;
    ledger_remark(REMARK_SKIP, reason);
    account_explain(reason);
}

/* Without an entry, nothing records that it does not. */
bool account_is_owing(void)
{
    struct entry_handle handle = own_entry;
    return is_open && (!handle.number || ledger_state(handle) == ENTRY_OWING);
}

/* The command looks at the file, to say why Besom did not start in it. */
static void write_path(char field[LEDGER_PATH_BYTES], const struct announcement *program)
{
    const char *path = program->path;
    long length = program->may_ask && path[0] != '/' && strchr(path, '/')
                      ? raw_syscall(SYS_getcwd, field, LEDGER_PATH_BYTES - 1)
                      : 0;
    size_t start = length > 0 ? (size_t)length : 0;
    if (start) {
        field[start - 1] = '/';
        path += strncmp(path, "./", 2) == 0 ? 2 : 0;
    }
    ledger_copy_text(field + start, LEDGER_PATH_BYTES - start, path);
}

struct entry_handle account_announce(const struct announcement *program)
{
    /* The child of a vfork has an id of its own. */
    int caller = sandbox_is_open() ? (int)raw_syscall(SYS_getpid) : own_id;
    struct ledger_entry contents = {
        .status = (struct entry_status){ ENTRY_STARTING, 0, program->replaces ? caller : 0 },
        .parent = caller,
        .user = program->may_ask ? (uint32_t)raw_syscall(SYS_geteuid) : 0,
        .is_counted = program->replaces && caller == own_id,
    };
    write_path(contents.path, program);
    ledger_copy_text(contents.reason, sizeof contents.reason,
                     program->reason ? program->reason : "");
    struct entry_handle handle = ledger_add(&contents);
    ledger->unlisted_programs += !handle.number;
    return handle;
}

void account_retract(struct entry_handle handle)
{
    ledger->unlisted_programs -= !handle.number;
    ledger_set_state(handle, ENTRY_FREE);
}
