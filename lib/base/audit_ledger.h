/* The ledger of an audit: System V shared memory that the command makes and every audited process
 * writes. The library and the command share this layout. OPTIONS_AUDIT_VARIABLE holds "ID:TOKEN".
 *
 * Once a process has attached it, reporting is a store to memory. It needs no path, descriptor,
 * privilege, room on a disk or system call, and what a process has stored outlives it.
 *
 * Silence never passes. Each process has an entry, which says that it owes a check from the moment
 * it allocates. Each program that is about to be started has one too, until Besom starts in it. An
 * entry is removed only when nothing is owed, so those that are left name what was not checked. A
 * table that is full counts what it has no room for.
 *
 * Any process may be killed at any instruction, so there is no lock. */
#ifndef BESOM_BASE_AUDIT_LEDGER_H
#define BESOM_BASE_AUDIT_LEDGER_H

#include "base/snapshot_format.h"

#define LEDGER_BYTES (4 * MIB)

enum {
    LEDGER_VERSION = 1,
    LEDGER_ENTRIES = 2048,
    LEDGER_REMARKS = 32,
    LEDGER_GROUPS = 16384,
    LEDGER_DATA_BYTES = 2 << 20,
    LEDGER_REASON_BYTES = 128,
    LEDGER_PATH_BYTES = 360,
};

enum entry_state {
    ENTRY_FREE,
    ENTRY_FILLING,
    ENTRY_SETTLED,  /* a process that a check now could tell nothing new about */
    ENTRY_OWING,    /* a process that has allocated since its last check, or has condemned blocks */
    ENTRY_FOREIGN,  /* a process with a malloc of its own, that has taken nothing from Besom */
    ENTRY_STARTING, /* a program in which Besom has yet to start */
};

struct __attribute__((aligned(8))) entry_status {
    uint32_t state : 8;
    uint32_t serial : 24; /* counts the entry's uses, so that a late change to an old one fails */
    int32_t process;      /* 0 for a program whose process id is not known */
};

struct ledger_entry {
    _Atomic struct entry_status status; /* publishes the rest */
    int32_t parent;                     /* these three are for ENTRY_STARTING */
    uint32_t user;
    bool is_counted; /* its process is among `processes` already */
    char path[LEDGER_PATH_BYTES];
    char reason[LEDGER_REASON_BYTES]; /* why it cannot be checked, if that is known */
};

enum remark_kind { REMARK_FREE, REMARK_FILLING, REMARK_SKIP, REMARK_RING };

struct ledger_remark {
    _Atomic uint32_t kind; /* publishes the text */
    _Atomic uint32_t count;
    char text[LEDGER_REASON_BYTES]; /* why checks were skipped, or which program has an io_uring */
};

enum finding_event {
    EVENT_FREED,
    EVENT_CHANGED,
    EVENT_REACHED,
    EVENT_POINTED_PAST,
    EVENT_TAGGED,
    EVENT_COUNT
};

/* What would have kept the block. */
enum finding_cure { CURE_PLAIN_POINTER, CURE_PAST_END, CURE_SPARE_BYTE, CURE_ANY_TAG, CURE_COUNT };

/* The findings of one event on blocks of one size and allocation stack. */
struct ledger_group {
    _Atomic uint64_t count; /* publishes the rest */
    uint64_t size;
    uint64_t example_address;
    int32_t example_process;
    uint32_t stack; /* where its struct ledger_stack lies in `data`; 0 if it has none */
    uint32_t event;
};

struct ledger_stack {
    uint32_t allocator;
    uint32_t depth;
    struct snapshot_frame frames[]; /* each `module` is where that lies in `data`, or 0 */
};

struct ledger_module {
    struct snapshot_module description;
    char path[];
};

struct ledger {
    uint64_t token; /* random: in another IPC namespace, the same id is somebody else's segment */
    uint32_t version;
    int32_t command; /* its process id */

    /* Counters, each exact by itself. */
    _Atomic uint64_t processes, checks, skips, findings;
    _Atomic uint64_t findings_by_cure[CURE_COUNT];
    _Atomic uint64_t unlisted_processes, unlisted_programs; /* for which there was no entry */

    /* How much of each table has ever been taken. The last two may pass its end. */
    _Atomic uint64_t entries_used, groups_used, data_used;

    struct ledger_remark remarks[LEDGER_REMARKS];
    struct ledger_entry entries[LEDGER_ENTRIES];
    struct ledger_group groups[LEDGER_GROUPS];
    _Alignas(8) char data[LEDGER_DATA_BYTES];
};

_Static_assert(sizeof(struct ledger) <= LEDGER_BYTES, "the ledger fits its segment");

#endif
