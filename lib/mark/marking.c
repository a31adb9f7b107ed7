#include "mark/marking.h"

#include "base/message.h"
#include "base/options.h"
#include "heap/block.h"
#include "heap/tags.h"
#include "mark/doubts.h"
#include "mark/procedures.h"
#include "mark/rescan.h"
#include "mark/verify.h"
#include "os/clock.h"

/* After this many overflows with no block newly marked, there is too little memory to go on. */
enum { FRUITLESS_OVERFLOWS_MOST = 2 };

static struct marker *marker;

struct marker *marking_own_marker(void)
{
    if (!marker)
        marker = marker_create();
    return marker;
}

void marking_assist(uint64_t deadline)
{
    /* Finding no work to take does not mean that it is finished: another marker may have taken
     * it. */
    for (marker_drain(marker, deadline); !work_is_finished() && clock_now() < deadline;
         marker_drain(marker, deadline))
        work_await(deadline, true);
}

/* Root work cannot be found again from the marks, so an overflow repeats the roots too. */
static void recover_from_overflow(void)
{
    int fruitless = 0;
    while (!marking.failed && work_take_overflow()) {
        size_t marked_before = marking.marked_bytes;
        if (!root_memory_visit(ROOTS_ALL, marker_visit_root, marker))
            marking.failed = true;
        if (!marking.defers_doubts)
            marker_push(marker, WORK_SETTLE_DOUBTS, heap_small_area());
        rescan_queue_everything(marker);
        marking_assist(NO_DEADLINE);
        fruitless += marking.marked_bytes == marked_before;
        if (fruitless > FRUITLESS_OVERFLOWS_MOST)
            marking.failed = true;
    }
}

bool marking_drain_within(uint64_t budget)
{
    uint64_t deadline = budget == NO_DEADLINE ? NO_DEADLINE : clock_now() + budget;
    do {
        marking_assist(deadline);
        if (!work_is_finished())
            return false;
        recover_from_overflow();
    } while (procedures_pay());
    doubts_judge();
    return true;
}

void marking_drain(void)
{
    bool drained = marking_drain_within(NO_DEADLINE);
    ASSERT(drained);
}

static void make_large_marked(struct large *block, void *unused)
{
    (void)unused;
    if (block->state & STATES_COLLECTABLE & ~STATE_YOUNG)
        block->state = heap.marked;
}

static void make_old_marked(void)
{
    for (size_t number = 0; number < span_count(); number++)
        if (span_summary(number))
            span_mark_all_but(&heap.spans[number], STATES_COLLECTABLE & ~STATE_YOUNG, NULL);
    large_visit_all(make_large_marked, NULL);
}

void marking_begin(bool young, bool marks_are_mixed)
{
    if (marks_are_mixed)
        make_old_marked();
    if (!young) {
        heap.marked ^= STATE_EVEN | STATE_ODD;
        tags_age_shunned();
    }
    doubts_begin(young);
    candidate_pattern_init(&marking.pattern, heap.small_start, true);
    marking.unmarked_states = young ? STATE_YOUNG : STATES_COLLECTABLE & ~heap.marked;
    marking.wanted_spans = young ? SUMMARY_YOUNG : SUMMARY_IN_USE;
    marking.observer = heap.marking && options.verify ? verify_observe : NULL;
    marking.failed = false;
    marking.marked_bytes = marking.scanned_bytes = marking.root_bytes = marking.written_bytes = 0;
    marking.harvest_time = marking.helper_time = marking.untouched_bytes = marking.steps = 0;
}

void marking_drop_work(void)
{
    work_recall();
    if (marker)
        marker->top = marker->stack;
    work_clear();
    work_end_recall();
}
