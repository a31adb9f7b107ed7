#include "audit/ledger.h"

#include "arch/syscall.h"
#include "base/message.h"
#include "os/clock.h"
#include "os/metadata.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>

/* A program that runs as another user waits this long for the command to let that user in. */
#define ADMISSION_PATIENCE (5 * SECOND)
#define ADMISSION_STEP (2 * MILLISECOND)

struct ledger *ledger;

/* Returns the address or a negative error number. A segment of another size would not fit. */
static long try_to_map(int segment, void *place)
{
    struct shmid_ds status = { 0 };
    long error = raw_syscall(SYS_shmctl, segment, IPC_STAT, &status);
    if (error || status.shm_segsz != LEDGER_BYTES)
        return error ? error : -EINVAL;
    return raw_syscall(SYS_shmat, segment, place, SHM_REMAP);
}

/* Among the metadata it is no root. */
static long map_segment(int segment)
{
    void *place = metadata_allocate(LEDGER_BYTES);
    if (!place)
        return -ENOMEM;
    uint64_t deadline = clock_now() + ADMISSION_PATIENCE;
    long result;
    while ((result = try_to_map(segment, place)) == -EACCES && clock_now() < deadline)
        raw_syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = ADMISSION_STEP }, NULL);
    return result;
}

bool ledger_attach(const char *address)
{
    char *rest;
    int segment = (int)strtol(address, &rest, 10);
    long mapped = *rest == ':' ? map_segment(segment) : -EINVAL;
    struct ledger *found = mapped > 0 ? (struct ledger *)mapped : NULL;
    if (found && found->token == strtoul(rest + 1, NULL, 10) && found->version == LEDGER_VERSION)
        ledger = found;
    else if (mapped < 0 && mapped != -EINVAL)
        message_print("this process cannot report to the audit: %s", strerrordesc_np((int)-mapped));
    else
        message_print("this process cannot report to the audit, which has ended, is another "
                      "version's, or is in another IPC namespace");
    return ledger;
}

void ledger_copy_text(char *field, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(field, text, length);
    field[length] = '\0';
}

static bool take(struct ledger_entry *entry, struct entry_status *taken)
{
    struct entry_status status = entry->status;
    *taken = status;
    taken->state = ENTRY_FILLING;
    taken->serial++;
    return status.state == ENTRY_FREE &&
           atomic_compare_exchange_strong(&entry->status, &status, *taken);
}

static void fill(struct ledger_entry *entry, const struct ledger_entry *contents,
                 struct entry_status taken)
{
    struct entry_status status = contents->status;
    status.serial = taken.serial;
    memcpy(&entry->parent, &contents->parent,
           sizeof *entry - offsetof(struct ledger_entry, parent));
    entry->status = status;
}

struct entry_handle ledger_add(const struct ledger_entry *contents)
{
    for (uint32_t index = 0; index < LEDGER_ENTRIES; index++) {
        struct entry_status taken;
        if (!take(&ledger->entries[index], &taken))
            continue;
        for (uint64_t used = ledger->entries_used; used <= index;)
            atomic_compare_exchange_weak(&ledger->entries_used, &used, index + 1);
        fill(&ledger->entries[index], contents, taken);
        return (struct entry_handle){ index + 1, taken.serial };
    }
    return (struct entry_handle){ 0, 0 };
}

/* NULL if the entry has been removed. */
static struct ledger_entry *find(struct entry_handle handle, struct entry_status *status)
{
    if (!handle.number)
        return NULL;
    struct ledger_entry *entry = &ledger->entries[handle.number - 1];
    *status = entry->status;
    return status->state != ENTRY_FREE && status->serial == handle.serial ? entry : NULL;
}

enum entry_state ledger_state(struct entry_handle handle)
{
    struct entry_status status;
    return find(handle, &status) ? (enum entry_state)status.state : ENTRY_FREE;
}

void ledger_set_state(struct entry_handle handle, enum entry_state state)
{
    struct entry_status status;
    for (struct ledger_entry *entry; (entry = find(handle, &status)) && status.state != state;) {
        struct entry_status changed = status;
        changed.state = (uint8_t)state;
        atomic_compare_exchange_strong(&entry->status, &status, changed);
    }
}

void ledger_set_process(struct entry_handle handle, int process)
{
    struct entry_status status;
    struct ledger_entry *entry = find(handle, &status);
    if (!entry)
        return;
    struct entry_status changed = status;
    changed.process = process;
    atomic_compare_exchange_strong(&entry->status, &status, changed);
}

void ledger_set_reason(struct entry_handle handle, const char *reason)
{
    struct entry_status status;
    struct ledger_entry *entry = find(handle, &status);
    if (entry)
        ledger_copy_text(entry->reason, sizeof entry->reason, reason);
}

/* Whoever spawns a program learns its id only afterwards, if at all. By then the spawner may have
 * ended, and left the program to the command. */
static bool awaits(const struct ledger_entry *entry, struct entry_status status, int process,
                   int parent)
{
    return status.state == ENTRY_STARTING && status.process == process &&
           (process || entry->parent == parent || (parent == ledger->command && !entry->reason[0]));
}

static bool remove_awaiting(int process, int parent, bool *is_counted)
{
    for (size_t index = 0; index < size_min(ledger->entries_used, LEDGER_ENTRIES); index++) {
        struct ledger_entry *entry = &ledger->entries[index];
        struct entry_status status = entry->status;
        struct entry_status removed = status;
        removed.state = ENTRY_FREE;
        bool was_counted = entry->is_counted;
        if (awaits(entry, status, process, parent) &&
            atomic_compare_exchange_strong(&entry->status, &status, removed)) {
            *is_counted = was_counted;
            return true;
        }
    }
    return false;
}

bool ledger_answer_start(int process, int parent)
{
    bool is_counted = false;
    /* The spawner may fill in the id between the first two searches. */
    if (remove_awaiting(process, parent, &is_counted) || remove_awaiting(0, parent, &is_counted) ||
        remove_awaiting(process, parent, &is_counted))
        return is_counted;
    uint64_t unlisted = ledger->unlisted_programs;
    while (unlisted &&
           !atomic_compare_exchange_weak(&ledger->unlisted_programs, &unlisted, unlisted - 1))
        continue;
    return false;
}

void ledger_remark(enum remark_kind kind, const char *text)
{
    for (size_t index = 0; index < LEDGER_REMARKS; index++) {
        struct ledger_remark *remark = &ledger->remarks[index];
        uint32_t present = REMARK_FREE;
        if (atomic_compare_exchange_strong(&remark->kind, &present, REMARK_FILLING)) {
            ledger_copy_text(remark->text, sizeof remark->text, text);
            remark->kind = present = kind;
        }
        if (present == kind && strncmp(remark->text, text, sizeof remark->text - 1) == 0) {
            remark->count++;
            return;
        }
    }
}
