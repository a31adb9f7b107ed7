#include "roots/survey.h"

#include "arch/candidates.h"
#include "dirty/dirty.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/metadata.h"
#include "os/pagemap.h"
#include "os/proc_text.h"
#include "os/region.h"
#include "os/sandbox.h"

#define SURVEYED_BYTES_LEAST (16 * MIB)
#define PIECE_BYTES MIB
#define VIEW_BYTES (2 * PIECE_BYTES)
#define COPY_BYTES (32 * KIB)

/* Another process may move a pointer to a page that has been passed, so a survey is kept for no
 * longer than this once it is over, or has stalled. */
#define AGE_MOST (250 * MILLISECOND)

enum { RESTS = 8 };
enum {
    COLLECTOR_VIEW,
    HELPER_VIEW,
    VIEW_COUNT,
    PAGES_PER_PIECE_MOST = PIECE_BYTES / PAGE_BYTES_LEAST
};

struct piece {
    struct range pages;
    bool continues; /* its mapping does, so a pointer may straddle its end */
    uint8_t is_noted[PAGES_PER_PIECE_MOST / 8 + 1]; /* a bit for each page, and one for the next */
};

/* All but the atomics changes only while no piece is unfinished. Each piece is its taker's. */
PER_PROCESS static struct {
    VECTOR(struct piece) pieces; /* in address order */
    _Atomic size_t untaken,
        unfinished;       /* pieces; the first publishes them, the second their notes */
    _Atomic uint64_t end; /* when the last was finished */
    atomic_bool is_void;
    _Atomic unsigned losing; /* threads in the middle of a call that may make it so */
    struct candidate_pattern pattern;
    size_t events;  /* see count_file_events; when it started */
    unsigned rests; /* pauses that are to do without, after one that was of no use */
    bool is_in_use; /* by this pause */
} survey;

/* All shared mappings lie between these pages. A pause sets them, and any thread moves them apart.
 */
static _Atomic size_t first_shared_page, end_shared_page;

static bool is_shared(const struct mapping *mapping)
{
    return (mapping->type == MAPPING_SHARED_MEMORY || mapping->type == MAPPING_SHARED_FILE) &&
           !window_owns(mapping->range);
}

static bool is_worth_it(const struct mapping *mapping)
{
    return range_size(mapping->range) >= SURVEYED_BYTES_LEAST && is_shared(mapping) &&
           mapping->protection & PROT_READ &&
           (mapping->type == MAPPING_SHARED_MEMORY || mapping->protection & PROT_WRITE);
}

void survey_note_view(struct range pages)
{
    atomic_size_lower(&first_shared_page, pages.start >> PAGE_SHIFT);
    atomic_size_raise(&end_shared_page, (pages.end >> PAGE_SHIFT) + 1);
}

void survey_note_loss(struct range pages, bool is_about_to)
{
    /* It stays counted until the second call has had its say. */
    survey.losing += is_about_to;
    if (pages.start >> PAGE_SHIFT < end_shared_page && pages.end >> PAGE_SHIFT >= first_shared_page)
        survey.is_void = true;
    survey.losing -= !is_about_to;
}

/* It grows when the process writes by a system call, and when the kernel may have taken pages of
 * files out of its tables. SIZE_MAX if that cannot be known. */
static size_t count_file_events(void)
{
    size_t written = file_read_labelled("/proc/self/io", "wchar:");
    size_t scanned = file_read_labelled("/proc/vmstat", "pgscan_file ");
    size_t split = file_read_labelled("/proc/vmstat", "thp_split_page ");
    return written == SIZE_MAX || scanned == SIZE_MAX
               ? SIZE_MAX
               : written + scanned + (split == SIZE_MAX ? 0 : split);
}

/* The kernel takes shared memory out of page tables to swap it, and to make or split huge pages. */
static bool shared_memory_stays_mapped(void)
{
    size_t huge = file_read_labelled("/proc/meminfo", "ShmemHugePages:");
    return swap_is_unused() && (huge == 0 || huge == SIZE_MAX);
}

static bool is_possible(const struct mapping *mapping)
{
    return (mapping->type == MAPPING_SHARED_FILE || shared_memory_stays_mapped()) &&
           (!mapping->can_be_opened || survey.events != SIZE_MAX);
}

static void add_pieces(const struct mapping *mapping)
{
    for (uintptr_t at = mapping->range.start; at < mapping->range.end; at += PIECE_BYTES) {
        uintptr_t end = size_min(at + PIECE_BYTES, mapping->range.end);
        if (!VECTOR_PUSH(survey.pieces, (struct piece){ .pages = { at, end },
                                                        .continues = end < mapping->range.end }))
            survey.is_void = true;
    }
}

static bool start(const mapping_list *mappings)
{
    survey_forget();
    if (dirty_has_rival() || !pagemap_open() || !sandbox_allows(ABLE_TO_MOVE_PAGES) ||
        !memory_copy_is_allowed() || !region_commit(REGION_SURVEY, VIEW_COUNT * VIEW_BYTES))
        return false;
    survey.is_void = false;
    survey.events = count_file_events();
    first_shared_page = SIZE_MAX;
    end_shared_page = 0;
    for (size_t i = 0; i < mappings->count; i++) {
        if (is_shared(&mappings->items[i]))
            survey_note_view(mappings->items[i].range);
        if (is_worth_it(&mappings->items[i]) && is_possible(&mappings->items[i]))
            add_pieces(&mappings->items[i]);
    }
    candidate_pattern_init(&survey.pattern, heap.small_start, true);
    survey.end = clock_now();
    survey.unfinished = survey.pieces.count;
    survey.untaken = survey.pieces.count;
    return survey.pieces.count;
}

bool survey_enter_pause(bool may_start)
{
    const mapping_list *mappings = root_memory_mappings();
    bool is_wanted = false;
    bool has_files = false;
    for (size_t i = 0; i < mappings->count; i++) {
        is_wanted |= is_worth_it(&mappings->items[i]);
        has_files |= is_worth_it(&mappings->items[i]) && mappings->items[i].can_be_opened;
    }
    survey.is_in_use = is_wanted && survey.pieces.count && !survey.is_void && !survey.losing &&
                       clock_now() - survey.end < AGE_MOST &&
                       (!has_files || count_file_events() == survey.events);
    if (!is_wanted || survey.is_in_use)
        return false;
    if (may_start && survey.rests == 0)
        return start(mappings);
    survey.rests = may_start ? survey.rests - 1 : RESTS;
    return false;
}

void survey_leave_pause(void)
{
    survey.is_in_use = false;
}

struct reading {
    struct piece *piece;
    uintptr_t view;
};

static bool points_into_heap(uintptr_t start, size_t size)
{
    uintptr_t found[PAGE_BYTES_LEAST / 8 * 5 + sizeof(bytes16)];
    size_t count = survey.pattern.find(&survey.pattern, start, size, 0, found);
    for (size_t i = 0; i < count; i++)
        if (range_contains(heap_small_area(), found[i] & ADDRESS_MASK) ||
            range_contains(heap_large_area(), found[i] & ADDRESS_MASK))
            return true;
    return false;
}

/* The next too, into which the pointer may reach. */
static void note_page(const struct reading *reading, uintptr_t address)
{
    size_t first = (address - reading->view) >> PAGE_SHIFT;
    for (size_t page = first; page <= size_min(first + 1, PIECE_BYTES / PAGE_BYTES); page++)
        reading->piece->is_noted[page / 8] |= (uint8_t)(1 << page % 8);
}

/* A page that cannot be copied is left to the pause. */
static void read_pages(struct range pages, void *context)
{
    _Alignas(16) char copy[COPY_BYTES + sizeof(bytes16)];
    for (; pages.start < pages.end; pages.start += COPY_BYTES) {
        size_t wanted = size_min(range_size(pages), sizeof copy);
        long copied = memory_copy(copy, (struct range){ pages.start, pages.start + wanted });
        for (size_t at = 0; at < size_min(wanted, COPY_BYTES); at += PAGE_BYTES_LEAST)
            if (copied != (long)wanted ||
                points_into_heap((uintptr_t)copy + at,
                                 size_min(wanted - at, PAGE_BYTES_LEAST + sizeof(bytes16))))
                note_page(context, pages.start + at);
    }
}

/* An old size of 0 asks for a second view. */
static void read_piece(struct piece *piece, uintptr_t view)
{
    size_t size = range_size(piece->pages) + (piece->continues ? PAGE_BYTES : 0);
    if (syscall_if(ABLE_TO_MOVE_PAGES, SYS_mremap, piece->pages.start, 0, size,
                   MREMAP_MAYMOVE | MREMAP_FIXED, view) == (long)view)
        pages_visit_resident((struct range){ view, view + size }, false, read_pages,
                             &(struct reading){ piece, view });
    else
        survey.is_void = true;
    memory_renew((struct range){ view, view + VIEW_BYTES });
}

static bool step(size_t view)
{
    size_t left = survey.untaken;
    while (left && !atomic_compare_exchange_weak(&survey.untaken, &left, left - 1))
        continue;
    if (!left)
        return false;
    uint64_t last_end = survey.end;
    if (clock_now() - last_end > AGE_MOST)
        survey.is_void = true;
    if (!survey.is_void)
        read_piece(&survey.pieces.items[left - 1],
                   (uintptr_t)region_start(REGION_SURVEY) + view * VIEW_BYTES);
    survey.end = clock_now();
    survey.unfinished--;
    return true;
}

bool survey_step(void)
{
    return step(COLLECTOR_VIEW);
}

bool survey_step_as_helper(void)
{
    return step(HELPER_VIEW);
}

unsigned survey_percent_done(void)
{
    size_t left = survey.unfinished;
    return left ? (unsigned)(100 * (survey.pieces.count - left) / survey.pieces.count) : 100;
}

void survey_finish(void)
{
    while (survey_step())
        continue;
    while (survey.unfinished)
        raw_syscall(SYS_sched_yield);
}

void survey_forget(void)
{
    survey.pieces.count = 0;
}

size_t survey_bytes(void)
{
    return survey.is_in_use ? survey.pieces.count * PIECE_BYTES : 0;
}

/* The first of the pieces that make up just that range, or NULL. */
static const struct piece *pieces_of(struct range range)
{
    size_t count = align_up(range_size(range), PIECE_BYTES) / PIECE_BYTES;
    for (size_t i = 0; i + count <= survey.pieces.count; i++) {
        const struct piece *first = &survey.pieces.items[i];
        if (first->pages.start != range.start)
            continue;
        for (size_t next = 1; next < count; next++)
            if (!first[next - 1].continues)
                return NULL;
        return first[count - 1].pages.end == range.end ? first : NULL;
    }
    return NULL;
}

struct visit {
    root_visitor *visit;
    void *context;
};

static void visit_pages(struct range pages, void *context)
{
    const struct visit *visit = context;
    visit->visit(pages, ROOT_COPY, visit->context);
}

static void visit_noted(const struct piece *piece, struct visit *visit)
{
    size_t count = (range_size(piece->pages) >> PAGE_SHIFT) + piece->continues;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && piece->is_noted[end / 8] >> end % 8 & 1)
            end++;
        if (end > first)
            visit_pages((struct range){ piece->pages.start + first * PAGE_BYTES,
                                        piece->pages.start + end * PAGE_BYTES },
                        visit);
    }
}

/* A pointer that straddles two mappings has half of itself in the neighbour. */
static void visit_edges(struct range range, struct visit *visit)
{
    const uintptr_t edges[] = { range.start, range.end };
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        const struct mapping *other = mappings_find(root_memory_mappings(), edges[i] - (i == 0));
        if (other && is_shared(other))
            visit_pages((struct range){ edges[i] - sizeof edges[i], edges[i] + sizeof edges[i] },
                        visit);
    }
}

bool survey_visit(const struct mapping *mapping, root_visitor *visitor, void *context)
{
    struct visit visit = { visitor, context };
    const struct piece *piece = survey.is_in_use && is_worth_it(mapping) && is_possible(mapping)
                                    ? pieces_of(mapping->range)
                                    : NULL;
    if (!piece || !pagemap_visit_mapped(mapping->range, visit_pages, &visit))
        return false;
    visit_edges(mapping->range, &visit);
    for (visit_noted(piece, &visit); piece->continues;)
        visit_noted(++piece, &visit);
    return true;
}
