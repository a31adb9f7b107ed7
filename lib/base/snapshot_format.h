/* Heap snapshots: the file that the library writes and the command reads, and how one asks for it.
 *
 * At the end. With the option snapshot=PATH a process records allocation stacks, and writes a
 * snapshot as it ends. The path is expanded like any other, so each child has a file of its own. It
 * is written with mode 0600 under SNAPSHOT_PARTIAL_SUFFIX, and renamed once whole. An image that is
 * replaced by exec, or killed by another signal than SIGTERM or SIGINT, leaves none.
 *
 * On request. With listen=on a process accepts stream connections at snapshot_address(). Connecting
 * is the request: the process sends a snapshot and closes. Anyone can bind such an address, so the
 * asker checks the process id in SO_PEERCRED.
 *
 * A snapshot is a snapshot_header and then records, in the order of their types but for the last.
 * Each is a snapshot_record and `size` bytes. Numbers are little-endian, and nothing is aligned. A
 * reader passes over types that it does not know. Text may be any bytes, and has no terminator. */
#ifndef BESOM_BASE_SNAPSHOT_FORMAT_H
#define BESOM_BASE_SNAPSHOT_FORMAT_H

#include "base/compiler.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SNAPSHOT_MAGIC "\177BESOM\r\n"
#define SNAPSHOT_PARTIAL_SUFFIX ".partial"

enum {
    SNAPSHOT_VERSION = 1,
    SNAPSHOT_RECORD_BYTES_MOST = 1 << 20,
    SNAPSHOT_FRAMES_MOST = 128, /* a deeper stack loses its outer frames */
    SNAPSHOT_NUMBER_BYTES_MOST = 10,
};

struct snapshot_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
};

struct snapshot_record {
    uint32_t type;
    uint32_t size;
};

/* Modules, stacks, threads and mappings are each numbered from 1 in the order of their records,
 * and 0 means none. Blocks are numbered from 0. */
enum snapshot_type {
    SNAPSHOT_PROCESS = 1, /* a snapshot_process, then the arguments, each ended by a zero */
    SNAPSHOT_MODULE,      /* a snapshot_module, then its path */
    SNAPSHOT_STACK,       /* a snapshot_stack, then its snapshot_frames, innermost first */
    SNAPSHOT_THREAD,      /* a snapshot_thread, then its name */
    SNAPSHOT_MAPPING,     /* a snapshot_mapping, then the kernel's name for it, if any */
    /* Four packed numbers for each block, in address order: its address less that of the block
     * before it in this record (or 0), its size, its stack, and its enum besom_kind. */
    SNAPSHOT_BLOCKS,
    /* Two packed numbers for each pointer from a block to a block, reachable or not, in the order
     * of their sources: the source less the one before it in this record (or 0), and
     * snapshot_edge_pack(). An edge may repeat. A block's pointer to itself is listed only if it
     * points to its start. */
    SNAPSHOT_EDGES,
    SNAPSHOT_ROOTS,      /* snapshot_roots; a block has at most one of each kind */
    SNAPSHOT_RECLAIMED,  /* snapshot_reclaimeds, at most one for each stack and leak kind */
    SNAPSHOT_END,        /* a snapshot_end; without it the snapshot is incomplete */
    SNAPSHOT_FAILURE,    /* at any point, and last: text that says why there is no snapshot */
    SNAPSHOT_HEAP_ERROR, /* a snapshot_heap_error */
    /* A uint64_t: the bytes in the anonymous pages that hold data, but for the heap and stacks. */
    SNAPSHOT_OTHER_MEMORY,
    SNAPSHOT_MODULE_ALIAS, /* a uint32_t module, then the loader's name for it if that differs */
    SNAPSHOT_SUPPRESSIONS, /* the next part of the text from __lsan_default_suppressions */
    /* Under besom-memcheck: uint64_t addresses, which libc or libstdc++ would free for Valgrind. */
    SNAPSHOT_RUNTIME_BLOCKS,
};

enum snapshot_cause {
    SNAPSHOT_ON_REQUEST,
    SNAPSHOT_AT_EXIT,           /* exit, or a return from main */
    SNAPSHOT_AT_IMMEDIATE_EXIT, /* _exit, _Exit or quick_exit */
    SNAPSHOT_AT_SIGNAL,
    SNAPSHOT_AT_CHECK,      /* __lsan_do_recoverable_leak_check */
    SNAPSHOT_AT_LAST_CHECK, /* __lsan_do_leak_check, after which leaks do not count */
};

static inline bool snapshot_cause_is_check(uint32_t cause)
{
    return cause == SNAPSHOT_AT_CHECK || cause == SNAPSHOT_AT_LAST_CHECK;
}

enum snapshot_process_flags {
    /* Stacks were recorded, and sizes are those requested. Otherwise sizes are rounded up, and
     * stale words may hide leaks. */
    SNAPSHOT_RECORDED = 1,
    SNAPSHOT_RECLAIMS = 2,         /* the collector was running */
    SNAPSHOT_CHECKS_WRITES = 4,    /* the option check_heap was on */
    SNAPSHOT_ERRORS_ONLY = 8,      /* it lists heap errors, and says nothing of blocks */
    SNAPSHOT_LACKS_LIBUNWIND = 16, /* stacks stop at signal handlers and unusual frames */
};

struct snapshot_process {
    uint32_t id, parent;
    uint32_t cause;
    uint32_t signal; /* for SNAPSHOT_AT_SIGNAL */
    uint32_t flags;
    uint32_t reserved;
    /* Nanoseconds. Two snapshots are of one run if they have the same `id` and `started`. */
    uint64_t started, taken; /* on CLOCK_MONOTONIC */
    uint64_t date;           /* when it was taken, on CLOCK_REALTIME */
    /* 0 if every block has a stack. Otherwise a block has one with the probability
     * p = 1 - exp(-(size + 1) / sample), and stands for 1 / p blocks. All blocks are listed. */
    uint64_t sample;
};

enum snapshot_module_flags { SNAPSHOT_UNLOADED = 1, SNAPSHOT_MAIN_PROGRAM = 2 };

/* Modules may overlap, once one is unloaded, so frames and roots say which they mean. */
struct snapshot_module {
    uint64_t start, end;
    uint64_t bias; /* an address in memory, less this, is an address in the file */
    uint32_t flags;
    uint32_t build_id_size;
    uint8_t build_id[32];
};

/* The function that the program called. It has no frame. */
enum snapshot_allocator {
    ALLOCATOR_MALLOC,
    ALLOCATOR_CALLOC,
    ALLOCATOR_REALLOC,
    ALLOCATOR_REALLOCARRAY,
    ALLOCATOR_MEMALIGN,
    ALLOCATOR_ALIGNED_ALLOC,
    ALLOCATOR_POSIX_MEMALIGN,
    ALLOCATOR_VALLOC,
    ALLOCATOR_PVALLOC,
    ALLOCATOR_BESOM_ALLOC, /* any of besom.h's, or of libgc's */
    ALLOCATOR_FREE,        /* only heap errors have such stacks */
    ALLOCATOR_COUNT
};

static inline const char *snapshot_allocator_name(uint32_t allocator)
{
    static const char *const names[ALLOCATOR_COUNT] = {
        "malloc",         "calloc", "realloc", "reallocarray", "memalign", "aligned_alloc",
        "posix_memalign", "valloc", "pvalloc", "besom_alloc",  "free",
    };
    return names[allocator < ALLOCATOR_COUNT ? allocator : ALLOCATOR_MALLOC];
}

/* Its blocks were allocated by an ancestor, before a fork. */
enum snapshot_stack_flags { SNAPSHOT_INHERITED = 1 };

/* A stack keeps its number in all snapshots of one run. Two may have the same frames. */
struct snapshot_stack {
    uint32_t allocator;
    uint32_t flags;
};

struct snapshot_frame {
    uint64_t address; /* a return address: the call is at the byte before */
    uint32_t module;
    uint32_t reserved;
};

struct snapshot_thread {
    uint32_t id;
    uint32_t reserved;
};

struct snapshot_mapping {
    uint64_t start, end;
};

enum snapshot_root_kind {
    SNAPSHOT_ROOT_GLOBAL,   /* `slot` is in the module `frame.module` */
    SNAPSHOT_ROOT_STACK,    /* of the thread `owner`, in `frame` unless its address is 0 */
    SNAPSHOT_ROOT_REGISTER, /* the same; `slot` is 0 */
    SNAPSHOT_ROOT_TLS,      /* a thread-local variable or the descriptor of the thread `owner` */
    SNAPSHOT_ROOT_MAPPING,  /* `slot` is in the mapping `owner` */
    SNAPSHOT_ROOT_KERNEL,   /* handed to the kernel, as epoll data for example */
    SNAPSHOT_ROOT_PIN,      /* pinned, ignored, or kept for a finalizer */
    /* The dynamic loader's or Besom's own, such as a thread's table of TLS blocks. Not a leak, and
     * not the program's doing. */
    SNAPSHOT_ROOT_RUNTIME,
    SNAPSHOT_ROOT_KINDS
};

struct snapshot_root {
    uint64_t slot; /* the address of the pointer, or 0 */
    struct snapshot_frame frame;
    uint32_t block;
    uint32_t owner;
    uint32_t kind;
    uint32_t is_interior; /* it points past the block's start */
};

/* An unreachable block is in a cycle if it can reach itself. Otherwise it is indirect if another
 * unreachable block points to it. */
enum snapshot_leak_kind { SNAPSHOT_DIRECT, SNAPSHOT_INDIRECT, SNAPSHOT_CYCLE, SNAPSHOT_LEAK_KINDS };

/* Leaked blocks that collections have reclaimed, in this process and since its fork. */
struct snapshot_reclaimed {
    uint32_t stack;
    uint32_t leak_kind;
    uint64_t blocks, bytes; /* as counted */
    /* Under sampling, the sums of 1 / p and of size / p; 0 for stack 0. Otherwise the counts. */
    uint64_t estimated_blocks, estimated_bytes;
};

enum snapshot_error_kind {
    SNAPSHOT_DOUBLE_FREE,
    SNAPSHOT_INVALID_FREE,
    SNAPSHOT_OVERFLOW,
    SNAPSHOT_WRITE_AFTER_FREE,
    SNAPSHOT_MISSING_BARRIER,
    SNAPSHOT_ERROR_KINDS
};

/* The first of `count` errors of one kind and the same stacks. What is unknown is 0. */
struct snapshot_heap_error {
    uint32_t kind;
    uint32_t stack; /* of the bad call; for a missing barrier, of the pointer's holder */
    uint32_t allocation_stack, free_stack;
    uint64_t count;
    uint64_t address; /* that was freed, or first written, or that holds the pointer */
    uint64_t block, size;
};

struct snapshot_end {
    uint64_t blocks, edges, roots;
};

/* A packed number is unsigned LEB128. Returns the end. */
static inline uint8_t *snapshot_number_put(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

/* Moves the cursor past it. False if it is cut short or too long. */
static inline bool snapshot_number_get(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Bit 0: the pointer is interior. Bit 1: the target comes before the source. Then how far. */
static inline uint64_t snapshot_edge_pack(uint64_t source, uint64_t target, bool is_interior)
{
    return (target < source ? (source - target) << 2 | 2 : (target - source) << 2) | is_interior;
}

/* In a damaged file it may be any number. */
static inline uint64_t snapshot_edge_target(uint64_t source, uint64_t packed)
{
    return packed & 2 ? source - (packed >> 2) : source + (packed >> 2);
}

/* Fills in the abstract address at which a process in the caller's PID namespace listens, and
 * returns its length. `space` is the inode number of /proc/self/ns/pid, or 0 if there is none. */
static inline socklen_t snapshot_address(struct sockaddr_un *address, uint64_t space, pid_t id)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "besom/%lu/%d",
                          (unsigned long)space, (int)id);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

#endif
