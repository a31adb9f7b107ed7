#include "leaks/misuse.h"

#include "base/options.h"
#include "leaks/command_pipe.h"
#include "leaks/heap_errors.h"
#include "leaks/labels.h"
#include "leaks/modules.h"
#include "leaks/sites.h"
#include "leaks/snapshot_delivery.h"
#include "leaks/spare_stacks.h"
#include "os/sandbox.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGES_MOST = 10, FRAMES_SHOWN = 4, LINE_BYTES = 256 };

struct snapshot_heap_error misuse_describe_bad_free(uintptr_t address)
{
    struct snapshot_heap_error error = { SNAPSHOT_INVALID_FREE, .address = address };
    struct block block;
    const struct label *label = block_find(address, &block) ? label_of(&block) : NULL;
    bool was_freed = label && label_was_freed(&block);
    struct label sized = label && was_freed ? *label_of_last_free(&block) : (struct label){ 0, 0 };
    if (was_freed && address == block.range.start)
        error.kind = SNAPSHOT_DOUBLE_FREE;
    if (label && (label->slack || (was_freed && label->site != SITE_OWN))) {
        error.allocation_stack = label->site;
        error.free_stack = sized.site;
        error.block = block.range.start;
        error.size = labelled_size(&block, was_freed ? sized : *label);
    }
    return error;
}

/* The library knows no names, so each frame is a file and the offset of a return address. */
static void print_site(const char *heading, uint32_t number)
{
    char line[LINE_BYTES] = "";
    const struct site *site = number && number != SITE_OWN ? site_at(number) : NULL;
    for (size_t i = 0; site && i < size_min(site->depth, FRAMES_SHOWN); i++) {
        struct snapshot_frame frame = site_frame(site, i);
        const struct module *module = frame.module ? module_at(frame.module) : NULL;
        size_t length = strlen(line);
        snprintf(line + length, sizeof line - length, "%s%s+%#lx", i ? ", from " : "",
                 module ? basename(module->path) : "",
                 frame.address - (module ? module->description.bias : 0));
    }
    if (site)
        message_print("%s at %s", heading, line);
}

static void describe_invalid_free(const struct snapshot_heap_error *error, char line[LINE_BYTES])
{
    const char *call =
        snapshot_allocator_name(error->stack ? site_at(error->stack)->allocator : ALLOCATOR_FREE);
    bool is_in_heap = range_contains(heap_small_area(), error->address) ||
                      range_contains(heap_large_area(), error->address);
    if (error->block)
        snprintf(line, LINE_BYTES, "invalid %s of %#lx, which is %lu bytes inside a block", call,
                 error->address, error->address - error->block);
    else
        snprintf(line, LINE_BYTES, "invalid %s%s of %#lx, which is not %s",
                 is_in_heap ? "or double " : "", call, error->address,
                 is_in_heap ? "allocated" : "in the heap");
}

static void describe(const struct snapshot_heap_error *error, char line[LINE_BYTES])
{
    if (error->kind == SNAPSHOT_INVALID_FREE)
        describe_invalid_free(error, line);
    else if (error->kind == SNAPSHOT_DOUBLE_FREE)
        snprintf(line, LINE_BYTES, "double free of %#lx", error->address);
    else
        snprintf(line, LINE_BYTES, "write at offset %lu of the %sblock %#lx, of %lu bytes",
                 error->address - error->block, error->kind == SNAPSHOT_OVERFLOW ? "" : "freed ",
                 error->block, error->size);
}

static void deliver(const struct snapshot_heap_error *error)
{
    struct snapshot snapshot = snapshot_of_error(error);
    /* Another library's constructor may run before Besom's. */
    command_pipe_introduce(snapshot_start_time());
    snapshot_deliver(&snapshot, NULL);
}

/* A server's report may be a long time coming, so the first few also get a line now. */
static void tell_command(const struct snapshot_heap_error *error, void *unused)
{
    (void)unused;
    static _Atomic unsigned told; /* only a count, which orders nothing */
    char line[LINE_BYTES];
    describe(error, line);
    if (told++ < MESSAGES_MOST)
        message_print("%s", line);
    deliver(error);
}

static void tell_news_to_command(void *unused, uintptr_t spill)
{
    (void)spill;
    heap_errors_take_news(tell_command, unused);
}

static void abort_for(const struct snapshot_heap_error *error, void *unused)
{
    (void)unused;
    char line[LINE_BYTES];
    describe(error, line);
    print_site("the block was allocated", error->allocation_stack);
    print_site("it was freed", error->free_stack);
    message_abort("%s", line);
}

void misuse_tell(void)
{
    if (LIKELY(!heap_errors_have_news()))
        return;
    int saved_errno = errno;
    if (command_pipe_is_usable())
        spare_stacks_call(tell_news_to_command, NULL);
    else
        heap_errors_take_news(abort_for, NULL);
    errno = saved_errno;
}

static uint32_t site_of(const struct block *block)
{
    uint32_t site = block ? label_read(block).site : 0;
    return site == SITE_OWN ? 0 : site;
}

/* In the middle of a collection there can be no whole snapshot. */
void misuse_tell_missing_barrier(const struct reference *reference, const struct block *lost)
{
    struct snapshot_heap_error error = { .kind = SNAPSHOT_MISSING_BARRIER,
                                         .stack = site_of(reference->source),
                                         .allocation_stack = site_of(lost),
                                         .count = 1,
                                         .address = reference->slot,
                                         .block = lost->range.start,
                                         .size = labelled_size(lost, label_read(lost)) };
    print_site("verify: the block that holds the pointer was allocated", error.stack);
    print_site("verify: the block that would be lost was allocated", error.allocation_stack);
    if (options.snapshot[0] && sandbox_is_known_to_allow(ABLE_TO_SNAPSHOT) && reference->source &&
        reference->source->kind == BESOM_TRACKED)
        deliver(&error);
}
