#include "collect/idle.h"

#include "collect/pacer.h"
#include "heap/central.h"
#include "os/region.h"

#define IDLE_LEAST (16 * MIB)
#define IDLE_TIGHT (2 * MIB)
#define BOOST_ALWAYS_ALLOWED (64 * MIB)

/* Fewer free bytes than this inside spans are not worth looking for. */
#define STRANDED_LEAST (8 * MIB)
/* The search goes well beyond the growth, since most spans that it visits have no free page. */
#define SEARCH_FACTOR 16
#define SEARCH_MOST (2 * MIB)

/* Hints that any thread updates: a lost update only delays a release. In bytes. */
static struct {
    size_t peak;     /* of occupied_bytes */
    size_t released; /* and not fetched again */
    size_t boost;    /* fetched again, and so worth keeping next time */
    size_t resident_after_release;
} idle;

/* glibc gives a block of this size a mapping of its own, however it has adapted. */
#define UNMAPPED_BY_DEFAULT (32 * MIB)

static struct {
    _Atomic size_t values[IDLE_SETTING_COUNT];
    _Atomic unsigned given; /* a bit for each; publishes its value */
} settings;

static bool is_set(enum idle_setting setting)
{
    return settings.given >> setting & 1;
}

static size_t setting_or(enum idle_setting setting, size_t otherwise)
{
    return is_set(setting) ? settings.values[setting] : otherwise;
}

void idle_set(enum idle_setting setting, size_t value)
{
    settings.values[setting] = value;
    settings.given |= 1U << setting;
    STORE_RELAXED(heap.keeps_pages, setting_or(IDLE_TRIMMED_FROM, 0) > IDLE_LEAST &&
                                        setting_or(IDLE_MAPPINGS_MOST, 1) == 0);
}

void idle_note_large_free(size_t size)
{
    if (UNLIKELY(settings.given) && setting_or(IDLE_MAPPINGS_MOST, 1) > 0 &&
        size >= setting_or(IDLE_UNMAPPED_FROM, UNMAPPED_BY_DEFAULT))
        heap_release(size);
}

static size_t occupied_bytes(void)
{
    return size_excess(heap.occupied, heap.hollow);
}

static size_t boost_most(size_t occupied)
{
    return size_max(BOOST_ALWAYS_ALLOWED, 2 * occupied);
}

static void learn_from_regrowth(size_t resident)
{
    size_t regrown = size_min(size_excess(resident, LOAD_RELAXED(idle.resident_after_release)),
                              LOAD_RELAXED(idle.released));
    if (regrown == 0)
        return;
    STORE_RELAXED(idle.boost, size_min(LOAD_RELAXED(idle.boost) + regrown, boost_most(resident)));
    STORE_RELAXED(idle.released, size_excess(LOAD_RELAXED(idle.released), regrown));
    STORE_RELAXED(idle.resident_after_release, resident);
}

/* When sizes shift, a few blocks of the old size hold on to spans that the new size cannot use. The
 * free pages of those spans then make up for the heap's growth. */
static void note_peak(size_t occupied, size_t in_use)
{
    size_t growth = size_excess(occupied, LOAD_RELAXED(idle.peak));
    if (growth == 0)
        return;
    STORE_RELAXED(idle.peak, occupied);
    size_t tolerated = size_max(STRANDED_LEAST, setting_or(IDLE_TRIMMED_FROM, 0));
    if (size_excess(occupied, in_use) > size_max(tolerated, in_use / 4))
        central_release_free_pages(size_min(SEARCH_FACTOR * growth, SEARCH_MOST));
}

static size_t bytes_to_keep(size_t occupied, size_t in_use)
{
    size_t boost = size_min(LOAD_RELAXED(idle.boost), boost_most(occupied));
    size_t kept = size_max(size_max(IDLE_LEAST + boost, occupied / 4),
                           size_min(pacer_expected_growth(in_use), 2 * occupied));
    /* Idle memory that does not fit the requests must not raise the process's peak by much. */
    size_t peak = LOAD_RELAXED(idle.peak);
    size_t margin = size_min(size_max(peak / 8, boost / 2), peak / 3) + MIB;
    return size_min(kept, size_excess(peak + margin, occupied));
}

static void release(size_t bytes)
{
    size_t released = LOAD_RELAXED(idle.released) + heap_release(bytes);
    STORE_RELAXED(idle.released, size_min(released, boost_most(occupied_bytes())));
    STORE_RELAXED(idle.resident_after_release, occupied_bytes() + heap.idle);
}

void idle_release_excess(size_t most)
{
    size_t occupied = occupied_bytes();
    size_t unused = heap.idle;
    size_t in_use = heap.in_use;
    pacer_note_use(in_use);
    note_peak(occupied, in_use);
    learn_from_regrowth(occupied + unused);
    if (unused <= MIB)
        return;
    size_t kept = bytes_to_keep(occupied, in_use);
    if (window_is_tight() || pacer_is_near_limit(occupied + unused))
        kept = size_min(kept, IDLE_TIGHT);
    size_t padding = setting_or(IDLE_PADDING, 0);
    if (UNLIKELY(unused > size_max(setting_or(IDLE_TRIMMED_FROM, kept), padding))) {
        size_t left = is_set(IDLE_TRIMMED_FROM) ? padding : size_max(kept - kept / 8, padding);
        release(size_min(unused - left, most));
    }
}

size_t idle_forget_needs(void)
{
    size_t unused = heap.idle;
    STORE_RELAXED(idle.boost, 0);
    STORE_RELAXED(idle.released, 0);
    return unused > setting_or(IDLE_TRIMMED_FROM, 0)
               ? size_excess(unused, setting_or(IDLE_PADDING, 0))
               : 0;
}

size_t idle_peak_bytes(void)
{
    return LOAD_RELAXED(idle.peak);
}

void idle_note_full_collection(void)
{
    STORE_RELAXED(idle.boost, LOAD_RELAXED(idle.boost) / 2);
}
