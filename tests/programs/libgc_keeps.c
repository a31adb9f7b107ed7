/* What keeps an object of libgc's, and what does not. */
#include "libgc_client.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>

static void *volatile held[MANY];
static void *watchers[MANY];

/* Its watcher is cleared when it dies. */
static void *watched(unsigned i)
{
    void *object = patterned(BLOCK_SIZE, i);
    watchers[i] = (void *)GC_HIDE_POINTER(object);
    CHECK(GC_general_register_disappearing_link(&watchers[i], object) == GC_SUCCESS);
    return object;
}

static unsigned count_dead(void)
{
    unsigned dead = 0;
    collect();
    EACH(i) dead += !watchers[i];
    return dead;
}

NOINLINE static void fill_with_watched(void **slots)
{
    EACH(i) slots[i] = watched(i);
}

static void atomic_objects_keep_nothing_even_after_realloc(void)
{
    held[0] = GC_REALLOC(GC_MALLOC_ATOMIC(8), MANY * sizeof(void *));
    fill_with_watched(held[0]);
    CHECK(count_dead() >= MOST);
}

static GC_hidden_pointer hidden[MANY];

NOINLINE static void make_uncollectable(void)
{
    EACH(i)
    {
        void **object = GC_MALLOC_UNCOLLECTABLE(24);
        CHECK(is_zero(object, 24));
        object[2] = watched(i);
        hidden[i] = GC_HIDE_POINTER(i % 2 ? object : GC_REALLOC(object, 400));
    }
}

NOINLINE static void free_uncollectable(void)
{
    EACH(i)
    {
        void **object = GC_REVEAL_POINTER(hidden[i]);
        verify(object[2], BLOCK_SIZE, i);
        GC_FREE(object);
    }
}

static void uncollectable_objects_are_roots_until_freed(void)
{
    make_uncollectable();
    collect_and_reuse();
    CHECK(count_dead() == 0 && GC_get_non_gc_bytes() >= MANY * 24);
    free_uncollectable();
    CHECK(count_dead() >= MOST);
}

/* Besom only: libgc's count does not come back down as far. */
static void freeing_uncollectable_objects_uncounts_them(void)
{
    make_uncollectable();
    CHECK(GC_get_non_gc_bytes() > 0);
    free_uncollectable();
    CHECK(GC_get_non_gc_bytes() == 0);
}

static void added_roots_keep_objects(void)
{
    void **outside = malloc(MANY * sizeof(void *));
    GC_add_roots(outside, outside + MANY);
    fill_with_watched(outside);
    CHECK(count_dead() == 0);

    void **inside = held[0] = GC_MALLOC_ATOMIC(MANY * sizeof(void *));
    GC_add_roots(inside, inside + MANY);
    EACH(i) outside[i] = inside[i] = NULL;
    EACH(i) GC_unregister_disappearing_link(&watchers[i]);
    fill_with_watched(inside);
    drop_objects(20 * MB);
    GC_remove_roots(inside + 1, inside + MANY);
    CHECK(count_dead() == 0);
    GC_remove_roots(inside, inside + MANY);
    CHECK(count_dead() >= MOST);
}

NOINLINE static void fill_with_patterned(void **slots)
{
    EACH(i) slots[i] = patterned(BLOCK_SIZE, i);
}

/* As a coroutine's stack is carved from its thread's. */
static void added_roots_below_the_stack_pointer_keep_objects(void)
{
    void **slots = (void **)((uintptr_t)__builtin_frame_address(0) - MB);
    GC_add_roots(slots, slots + MANY);
    fill_with_patterned(slots);
    collect_and_reuse();
    EACH(i) verify(slots[i], BLOCK_SIZE, i);
}

/* The file lies beside the program, because /tmp may be in memory. */
static void added_roots_in_an_evicted_file_keep_objects(void)
{
    char program[PATH_MAX];
    CHECK(realpath("/proc/self/exe", program));
    int file = open(dirname(program), O_TMPFILE | O_RDWR, 0600);
    CHECK(file >= 0 && ftruncate(file, MB) == 0);
    void **slots = mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(slots != MAP_FAILED);
    GC_add_roots(slots, slots + MANY);
    fill_with_patterned(slots);
    CHECK(msync(slots, MB, MS_SYNC) == 0 && madvise(slots, MB, MADV_DONTNEED) == 0);
    CHECK(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    collect_and_reuse();
    EACH(i) verify(slots[i], BLOCK_SIZE, i);
}

/* Besom only. */
static void malloc_memory_keeps_objects(void)
{
    fill_with_watched(held[0] = malloc(MANY * sizeof(void *)));
    drop_objects(20 * MB);
    CHECK(count_dead() == 0);
}

/* Large enough for its writes to be tracked, while glibc moves, trims and regrows it. */
static void *keep_in_moving_table(void *unused)
{
    enum { STRIDE = 2048, ENTRIES = 384 };
    void **table = calloc(ENTRIES * STRIDE, sizeof *table);
    memset(table, 1, ENTRIES * STRIDE * sizeof *table);
    for (unsigned i = 0; i < ENTRIES; i++)
        table[i * STRIDE] = patterned(BLOCK_SIZE, i);
    for (unsigned round = 0; round < 40; round++) {
        void *obstacle = must_alloc(round % 5 * MB + 1);
        CHECK(table = realloc(table, (ENTRIES + round % 7 * 300) * STRIDE * sizeof *table));
        for (unsigned i = round % 3; i < ENTRIES; i += 3) {
            verify(table[i * STRIDE], BLOCK_SIZE, i);
            table[i * STRIDE] = patterned(BLOCK_SIZE, i);
            drop_objects(4 * KB);
        }
        free(obstacle);
    }
    return NULL;
}

/* Besom only. */
static void malloc_memory_keeps_objects_while_it_moves(void)
{
    pthread_t thread = spawn(keep_in_moving_table, NULL);
    keep_in_moving_table(NULL);
    join(thread);
}

NOINLINE static void hold_every_other(void)
{
    EACH(i)
    {
        void *object = watched(i);
        held[i] = i % 2 ? object : NULL;
    }
}

static void a_root_does_not_keep_the_object_before(void)
{
    hold_every_other();
    unsigned dead = count_dead();
    CHECK(dead >= MOST / 2 && dead <= MANY / 2);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(atomic_objects_keep_nothing_even_after_realloc),
        SCENARIO(uncollectable_objects_are_roots_until_freed),
        SCENARIO(freeing_uncollectable_objects_uncounts_them),
        SCENARIO(added_roots_keep_objects),
        SCENARIO(added_roots_below_the_stack_pointer_keep_objects),
        SCENARIO(added_roots_in_an_evicted_file_keep_objects),
        SCENARIO(malloc_memory_keeps_objects),
        SCENARIO(malloc_memory_keeps_objects_while_it_moves),
        SCENARIO(a_root_does_not_keep_the_object_before),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
