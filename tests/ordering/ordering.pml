/* Besom's protocols on a processor that reorders as AArch64 may.
 *
 * There, a store that one other thread can see is seen by all, so one memory will do, and all the
 * weakness is in the order in which each thread's accesses take effect. Each access below is a step
 * that may come at any time after those that it names. It names another only if the architecture
 * orders the two: the same place, an address that depends on a load, a store that depends on a
 * branch, a fence, or release and acquire order. A load does not wait for a branch.
 *
 * The variable MISSING names one ordering to leave out, by its number in this list. */
#define CARD_RELEASE 1    /* besom_dirty_card_ */
#define HARVEST_FENCE 2   /* harvest_group */
#define MARK_FENCE 3      /* marker_publish_marks */
#define BLOCK_FENCE 4     /* heap_publish_blocks */
#define SUMMARY_RELEASE 5 /* span_set_summary */
#define SUMMARY_ACQUIRE 6 /* select_small */
#define REST_RELEASE 7    /* work_rest */
#define RECALL_ACQUIRE 8  /* work_recall */
#define REGION_RELEASE 9  /* safe_region_resume: the store publishes the spill */
#define REGION_ORDER 10   /* safe_region_suspend: the gate is read after the store */
#define GATE_ORDER 11     /* gate_close: activities are read after it */

byte missing;
bit done[12];

#define STEP(number, after) :: d_step { !done[number] && (after) -> done[number] = 1;
#define BY(ordering, number) (missing == ordering || done[number])
#define END } :: else -> break

/* The program stores a pointer into a tracked block, while one marker marks and scans that block
 * and another harvests its card. */
bit slot, card, mark;
bit scanned, harvested_card, harvested_mark, harvested_slot;

inline barrier_against_harvest() {
    if :: card = 0 :: card = 1 fi;
    do
    STEP(0, true) slot = 1 }
    STEP(1, BY(CARD_RELEASE, 0)) card = 1 }

    STEP(2, true) mark = 1 }
    STEP(3, BY(MARK_FENCE, 2)) scanned = slot }

    STEP(4, true) harvested_card = card }
    STEP(5, done[4]) card = (harvested_card -> 0 : card) }
    STEP(6, BY(HARVEST_FENCE, 5)) harvested_mark = mark }
    STEP(7, BY(HARVEST_FENCE, 5)) harvested_slot = slot
    END
    od;
    assert(scanned || (harvested_card && harvested_mark && harvested_slot) || card)
}

/* A thread makes a span, claims a slot, and stores its address into a marked plain block, while a
 * marker harvests that block's page. Any word may point to the slot even before. */
bit span_is_filled, summary, is_young, word, page_is_written;
bit seen_word, seen_summary, seen_filled, seen_young;

inline allocation_against_marking() {
    if :: word = 0 :: word = 1 fi;
    do
    STEP(0, true) span_is_filled = 1 }
    STEP(1, BY(SUMMARY_RELEASE, 0)) summary = 1 }
    STEP(2, true) is_young = 1 }
    STEP(3, BY(BLOCK_FENCE, 0) && BY(BLOCK_FENCE, 1) && BY(BLOCK_FENCE, 2))
        word = 1; page_is_written = 1 }

    /* The kernel protects the page, and waits for the stores to it that are under way. */
    STEP(4, true) page_is_written = 0 }
    STEP(5, done[4]) seen_word = word }
    STEP(6, done[5]) seen_summary = summary }
    STEP(7, done[5] && BY(SUMMARY_ACQUIRE, 6)) seen_filled = span_is_filled }
    STEP(8, done[7]) seen_young = is_young
    END
    od;
    assert(!(seen_word && seen_summary) || seen_filled);
    assert((seen_word && seen_summary && seen_young) || page_is_written)
}

/* A marker marks a block and rests, while the collector waits for that and then reads the marks. */
bit has_rested, seen_rested, seen_mark;

inline rest_against_recall() {
    skip;
    do
    STEP(0, true) mark = 1 }
    STEP(1, BY(REST_RELEASE, 0)) has_rested = 1 }

    STEP(2, true) seen_rested = has_rested }
    STEP(3, BY(RECALL_ACQUIRE, 2)) seen_mark = mark
    END
    od;
    assert(!seen_rested || seen_mark)
}

/* A thread spills its registers, enters a safe region and leaves it, while a pause begins. */
bit spilled, in_region, gate;
bit seen_in_region, seen_spilled, seen_gate;

inline region_against_pause() {
    skip;
    do
    STEP(0, true) spilled = 1 }
    STEP(1, BY(REGION_RELEASE, 0)) in_region = 1 }
    STEP(2, done[1]) in_region = 0 }
    STEP(3, BY(REGION_ORDER, 2)) seen_gate = gate }

    STEP(4, true) gate = 1 }
    STEP(5, BY(GATE_ORDER, 4)) seen_in_region = in_region }
    STEP(6, done[5]) seen_spilled = spilled
    END
    od;
    assert(!seen_in_region || (seen_spilled && seen_gate))
}

init {
    c_code { now.missing = atoi(getenv("MISSING")); };
    if
    :: barrier_against_harvest()
    :: allocation_against_marking()
    :: rest_against_recall()
    :: region_against_pause()
    fi
}
