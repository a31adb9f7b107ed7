/* Makes the mistake that its argument names. First it prints the addresses that the report on that
 * mistake should give. */
#include "harness.h"

enum { SMALL = 48, LARGE = 100000 };

struct record {
    size_t capacity;
    void *next;
    char *line;
};

static struct record *volatile record;

/* The compiler cannot tell where the result came from, so it neither warns nor optimises. */
NOINLINE static char *announce(void *address)
{
    dprintf(STDOUT_FILENO, "%p\n", address);
    return reveal(hide(address));
}

static void free_twice(void *block)
{
    void *again = announce(block);
    free(block);
    free(again);
}

static void small_twice(void)
{
    free_twice(must_alloc(SMALL));
}

static void tracked_twice(void)
{
    free_twice(allocate(BESOM_TRACKED, SMALL));
}

static void large_twice(void)
{
    free_twice(must_alloc(LARGE));
}

static void small_interior(void)
{
    free(announce((char *)must_alloc(SMALL) + 16));
}

static void large_interior(void)
{
    free(announce((char *)must_alloc(LARGE) + PAGE));
}

static void stack(void)
{
    char local[SMALL];
    free(announce(local));
}

static void realloc_of_stack(void)
{
    char local[SMALL];
    CHECK(realloc(announce(local), LARGE) != NULL);
}

static void overrun(void)
{
    announce((char *)must_alloc(SMALL) + SMALL)[0] = 1;
}

static void large_overrun(void)
{
    announce((char *)must_alloc(LARGE) + LARGE)[0] = 1;
}

static void use_after_free(void)
{
    void *block = must_alloc(SMALL);
    char *dangling = announce(block);
    free(block);
    dangling[0] = 1;
}

static void nothing(void)
{
    void *slots[BLOCKS];
    blocks_new(slots);
    make_garbage(MB);
    collect_young();
    collect_full();
    blocks_check(slots);
}

static void *spin_with_blocks(void *unused)
{
    void *slots[BLOCKS];
    blocks_new(slots);
    sem_post(&parked);
    while (sem_trywait(&released) != 0)
        continue;
    blocks_check(slots);
    return unused;
}

/* No mistake either. It takes a signal to stop a thread that never blocks. */
static void threads(void)
{
    pthread_t thread = spawn(spin_with_blocks, NULL);
    await(&parked);
    nothing();
    make_garbage(MB);
    sem_post(&released);
    join(thread);
}

NOINLINE static void assign(void)
{
    record->next = announce(must_alloc(SMALL));
}

NOINLINE static void read_line(void)
{
    FILE *file = fmemopen("a line\n", 7, "r");
    CHECK(getline(&record->line, &record->capacity, file) == 7);
    fclose(file);
    announce(record->line);
}

static void store_into_old_record(void (*store)(void), bool bracketed)
{
    record = (struct record *)announce(allocate(BESOM_TRACKED, sizeof *record));
    collect_full();
    if (bracketed)
        besom_write_begin(record, sizeof *record);
    store();
    if (bracketed)
        besom_write_end(record, sizeof *record);
    collect_young();
    CHECK(besom_base(record->next) || besom_base(record->line));
}

static void bare_assignment(void)
{
    store_into_old_record(assign, false);
}

static void bare_getline(void)
{
    store_into_old_record(read_line, false);
}

static void bracketed_assignment(void)
{
    store_into_old_record(assign, true);
}

static void bracketed_getline(void)
{
    store_into_old_record(read_line, true);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(small_twice),       SCENARIO(tracked_twice),  SCENARIO(large_twice),
        SCENARIO(small_interior),    SCENARIO(large_interior), SCENARIO(stack),
        SCENARIO(realloc_of_stack),  SCENARIO(overrun),        SCENARIO(large_overrun),
        SCENARIO(use_after_free),    SCENARIO(nothing),        SCENARIO(threads),
        SCENARIO(bare_assignment),   SCENARIO(bare_getline),   SCENARIO(bracketed_assignment),
        SCENARIO(bracketed_getline),
    };
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
