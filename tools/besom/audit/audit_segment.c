#include "audit/audit_segment.h"

#include "base/options.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

static void await_program(struct ledger *ledger, const char *program)
{
    struct ledger_entry *entry = &ledger->entries[ledger->entries_used++];
    snprintf(entry->path, sizeof entry->path, "%s", program);
    entry->parent = getpid();
    entry->user = geteuid();
    entry->status = (struct entry_status){ .state = ENTRY_STARTING };
}

struct segment segment_create(const char *program)
{
    int id = shmget(IPC_PRIVATE, LEDGER_BYTES, S_IRUSR | S_IWUSR);
    struct ledger *ledger = id < 0 ? NULL : shmat(id, NULL, 0);
    /* Linux lets a removed segment be attached for as long as it lasts. */
    if (id < 0 || shmctl(id, IPC_RMID, NULL) != 0 || (intptr_t)ledger == -1)
        FAIL_WITH_ERRNO("cannot make the audit's System V shared memory");
    if (getrandom(&ledger->token, sizeof ledger->token, 0) != sizeof ledger->token)
        FAIL_WITH_ERRNO("cannot get random bytes");
    ledger->version = LEDGER_VERSION;
    ledger->command = getpid();
    await_program(ledger, program);
    char *address = text_format("%d:%lu", id, ledger->token);
    setenv(OPTIONS_AUDIT_VARIABLE, address, 1);
    free(address);
    return (struct segment){ id, ledger };
}

void segment_note_first_process(struct segment segment, pid_t process)
{
    atomic_compare_exchange_strong(&segment.ledger->entries[0].status,
                                   &(struct entry_status){ .state = ENTRY_STARTING },
                                   ((struct entry_status){ ENTRY_STARTING, 0, process }));
}

/* They take turns in the order of their ids, since a program may never start Besom at all. */
static uid_t next_waiting_user(const struct ledger *ledger, uid_t present)
{
    uid_t least_step = 0;
    for (size_t index = 0; index < size_min(ledger->entries_used, LEDGER_ENTRIES); index++) {
        struct entry_status status = ledger->entries[index].status;
        uid_t user = ledger->entries[index].user;
        if (status.state == ENTRY_STARTING && user != 0 && user - present - 1 < least_step - 1)
            least_step = user - present;
    }
    return present + least_step;
}

void segment_admit_next_user(struct segment segment)
{
    struct shmid_ds status;
    if (geteuid() != 0 || shmctl(segment.id, IPC_STAT, &status) != 0)
        return;
    uid_t present = status.shm_perm.uid;
    status.shm_perm.uid = next_waiting_user(segment.ledger, present);
    if (status.shm_perm.uid != present)
        shmctl(segment.id, IPC_SET, &status);
}

struct ledger *segment_copy(struct segment segment)
{
    struct ledger *copy = memcpy(must_have(malloc(sizeof *copy)), segment.ledger, sizeof *copy);
    for (size_t index = 0; index < LEDGER_ENTRIES; index++) {
        copy->entries[index].path[LEDGER_PATH_BYTES - 1] = '\0';
        copy->entries[index].reason[LEDGER_REASON_BYTES - 1] = '\0';
    }
    for (size_t index = 0; index < LEDGER_REMARKS; index++)
        copy->remarks[index].text[LEDGER_REASON_BYTES - 1] = '\0';
    return copy;
}
