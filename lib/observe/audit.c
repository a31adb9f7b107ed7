#include "observe/audit.h"

#include "arch/candidates.h"
#include "arch/syscall.h"
#include "base/options.h"
#include "collect/marker.h"
#include "collect/retrace.h"
#include "observe/labels.h"
#include "observe/modules.h"
#include "observe/output.h"
#include "observe/sites.h"
#include "os/address_map.h"
#include "os/clock.h"
#include "os/pagemap.h"

enum {
    /* Checks come after every so many calls, a growing number, which catches the briefest
     * program. */
    CALLS_LEAST = 8,
    CALLS_GROWTH_DIVISOR = 4,
    /* They also come by the clock, with this many times a check's length between two. */
    REST_FACTOR = 2,
};

static struct output log_file;
static struct address_map condemned;     /* from a block's start to a hash of its contents */
static struct address_map logged_stacks; /* from a site to the process that has logged it */

/* The hash's low bit: a stale pointer to the block may turn up, from a dead frame or ours. */
#define HAS_STALE_POINTER ((uintptr_t)1)

static _Atomic uint64_t calls;
static _Atomic uint64_t next_call = CALLS_LEAST; /* a check is due at this count, or at this time */
static _Atomic uint64_t next_time = UINT64_MAX;

bool audit_is_due(void)
{
    return ++calls >= next_call || clock_now() >= next_time;
}

static void log_event(const char *event)
{
    output_print(&log_file, "{\"event\":\"%s\",\"pid\":%ld}\n", event, raw_syscall(SYS_getpid));
    output_flush(&log_file);
}

void audit_open(void)
{
    if (output_append(&log_file, "audit", options.audit))
        log_event("started");
}

static void log_frame(uint32_t number, struct snapshot_frame frame)
{
    static const struct module none;
    const struct module *module = frame.module ? module_at(frame.module) : &none;
    const struct snapshot_module *place = &module->description;
    output_print(&log_file,
                 "{\"event\":\"frame\",\"pid\":%ld,\"stack\":%u,\"allocator\":\"%s\","
                 "\"address\":\"0x%lx\",\"bias\":\"0x%lx\",\"start\":\"0x%lx\",\"end\":\"0x%lx\","
                 "\"build_id\":\"",
                 raw_syscall(SYS_getpid), number,
                 snapshot_allocator_name(site_at(number)->allocator), frame.address, place->bias,
                 place->start, place->end);
    for (size_t i = 0; i < place->build_id_size; i++)
        output_print(&log_file, "%02x", place->build_id[i]);
    output_print(&log_file, "\",\"module\":");
    output_print_string(&log_file, frame.module ? module->path : "");
    output_print(&log_file, "}\n");
}

/* Each process logs a stack once. Other processes' lines may come between two flushes. */
static uint32_t log_stack(uint32_t number)
{
    uintptr_t process = (uintptr_t)raw_syscall(SYS_getpid);
    if (!number)
        return 0;
    const uintptr_t *logged_by = address_map_find(&logged_stacks, number);
    if (logged_by && *logged_by == process)
        return number;
    if (!address_map_put(&logged_stacks, number, process))
        return 0;
    for (size_t i = 0; i < site_at(number)->depth; i++) {
        output_flush(&log_file);
        log_frame(number, site_frame(site_at(number), i));
    }
    return number;
}

/* The block is reported once, and is an ordinary one again. */
static void acquit(const struct block *block, const char *event)
{
    struct label label = label_read(block);
    if (label.site != SITE_OWN) {
        uint32_t stack = log_stack(label.site);
        output_print(
            &log_file,
            "{\"event\":\"%s\",\"pid\":%ld,\"address\":\"%p\",\"size\":%zu,\"stack\":%u}\n", event,
            raw_syscall(SYS_getpid), (void *)block->range.start, labelled_size(block, label),
            stack);
    }
    address_map_remove(&condemned, block->range.start);
    *block->state = heap.marked;
}

/* Words of zero add nothing, so a page hashes the same whether or not it is resident. */
static void add_to_hash(struct range range, void *hash)
{
    for (uintptr_t at = range.start; at < range.end; at += sizeof(uintptr_t)) {
        uintptr_t mixed = word_at(at) * (0x9e3779b97f4a7c15U + 2 * at);
        *(uintptr_t *)hash += mixed ^ mixed >> 29;
    }
}

static uintptr_t hash_of(const struct block *block)
{
    uintptr_t hash = 0;
    if (block->flags & FLAG_GUARDED)
        return 0;
    if (range_size(block->range) < SPARSE_BYTES_LEAST ||
        !pagemap_visit_private(block->range, add_to_hash, &hash)) {
        hash = 0;
        add_to_hash(block->range, &hash);
    }
    return hash & ~HAS_STALE_POINTER;
}

/* Only a pointer to the very start counts: stray bytes too often point somewhere inside a leak. */
static void acquit_if_reached(const struct reference *reference)
{
    struct block block;
    if (block_find(reference->target, &block) && *block.state == STATE_CONDEMNED &&
        block.range.start == reference->target &&
        !(*address_map_find(&condemned, reference->target) & HAS_STALE_POINTER))
        acquit(&block, "reached");
}

static void note_stale_pointer(const struct reference *reference)
{
    uintptr_t *hash = address_map_find(&condemned, reference->target);
    struct block block;
    if (hash && block_find(reference->target, &block) && *block.state & marking.unmarked_states)
        *hash |= HAS_STALE_POINTER;
}

static void acquit_if_changed(const struct block *block, void *unused)
{
    (void)unused;
    uintptr_t hash = *address_map_find(&condemned, block->range.start) & ~HAS_STALE_POINTER;
    if (!(block->flags & FLAG_GUARDED) && hash != hash_of(block))
        acquit(block, "changed");
}

static void record(const struct block *block, void *unused)
{
    (void)unused;
    if (!address_map_put(&condemned, block->range.start, hash_of(block)))
        *block->state = heap.marked;
}

static void condemn(const struct block *block, void *unused)
{
    (void)unused;
    *block->state = STATE_CONDEMNED;
}

void audit_inspect(void)
{
    if (condemned.count) {
        blocks_visit(STATE_CONDEMNED, acquit_if_changed, NULL);
        retrace_marked(acquit_if_reached);
    }
    blocks_visit(marking.unmarked_states, record, NULL);
    retrace_dead_stacks(note_stale_pointer);
    blocks_visit(marking.unmarked_states, condemn, NULL);
}

void audit_end_check(bool completed, uint64_t duration)
{
    next_call = calls + size_max(CALLS_LEAST, calls / CALLS_GROWTH_DIVISOR);
    next_time = clock_now() + REST_FACTOR * duration;
    log_event(completed ? "checked" : "skipped");
}

void audit_note_own_pointer(uintptr_t address)
{
    uintptr_t *hash = address_map_find(&condemned, address);
    if (hash)
        *hash |= HAS_STALE_POINTER;
}

void audit_note_free(const struct block *block)
{
    acquit(block, "freed");
    output_flush(&log_file);
}
