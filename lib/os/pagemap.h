/* Asking the kernel which pages hold data, so that a huge untouched range costs nothing. */
#ifndef BESOM_OS_PAGEMAP_H
#define BESOM_OS_PAGEMAP_H

#include "base/compiler.h"

#include <linux/ioctl.h>

/* Opens the page map unless it is open still. It cannot be opened after privileges are dropped.
 * Opening takes a low descriptor for a moment, so do it in a pause. */
bool pagemap_open(void);
bool pagemap_is_open(void);

/* Closes it between collections, unless pagemap_keep_open has been called. */
void pagemap_rest(void);
void pagemap_keep_open(void);

/* PAGEMAP_SCAN's page categories and flags, from Linux 6.7. Older headers lack them. */
enum {
    PAGES_WATCHED = 1 << 0,
    PAGES_WRITTEN = 1 << 1,
    PAGES_FILE = 1 << 2,
    PAGES_PRESENT = 1 << 3,
    PAGES_SWAPPED = 1 << 4,
    PAGES_ZERO = 1 << 5,
    PAGES_GUARD = 1 << 8, /* from Linux 6.15; left out where the kernel lacks it */
    SCAN_PROTECT = 1 << 0,
    SCAN_REQUIRE_TRACKING = 1 << 1,
};

#define PAGEMAP_SCAN_REQUEST _IOWR('f', 16, uint64_t[12])

struct page_query {
    uint64_t flags;
    uint64_t all_of, any_of, none_of; /* categories */
};

/* Visits the pages that match, in address order. On failure some may have been visited. */
bool pagemap_scan(struct range pages, struct page_query query, range_visitor *visit, void *context);

/* False only if no page matches. It needs little stack. */
bool pagemap_may_have(struct range pages, struct page_query query);

/* Visits the pages of private, readable mappings that the process has written, as maximal ranges.
 * They can be read directly. On failure some may have been visited. */
bool pagemap_visit_private(struct range pages, range_visitor *visit, void *context);

/* The same without touching any, so it may also visit guard pages and their like. */
bool pagemap_visit_occupied(struct range pages, range_visitor *visit, void *context);

enum { PAGES_PER_READ = 1024 };

/* Spares a system call for each of many small ranges. Start it with no pages. */
struct pagemap_reader {
    struct range pages;
    uint64_t entries[PAGES_PER_READ];
};

/* One or the other of those, for ranges in address order while nothing changes them. */
bool pagemap_visit_in_order(struct pagemap_reader *reader, struct range pages, bool only_readable,
                            range_visitor *visit, void *context);

/* Visits the pages of a shared mapping that are in this process's own page tables. */
bool pagemap_visit_mapped(struct range pages, range_visitor *visit, void *context);

/* False if that cannot be known. */
bool swap_is_unused(void);

/* The pages with data without the page map, and for shared mappings too. It may visit more than
 * holds data, and what it visits must be read with memory_copy. */
void pages_visit_resident(struct range pages, bool may_be_swapped, range_visitor *visit,
                          void *context);

/* How many of up to 1024 pages are in memory, and mapped by this process alone. 0 if unknown. */
size_t pagemap_count_unshared(struct range pages);

/* 1 if the page that starts there is in memory, 0 if it is not, and -1 if that cannot be known. */
int page_residence(uintptr_t page);

/* Copies without faulting, and returns how many leading bytes it could, or -1 if it may not try. */
long memory_copy(void *to, struct range from);
bool memory_copy_is_allowed(void);

/* Asks the kernel about the page that starts at that address. */
bool page_can_be_read(uintptr_t page);

#endif
