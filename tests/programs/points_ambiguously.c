/* What pointers past the end, and words that only look like pointers, cost in memory. */
#include "harness.h"

struct cell {
    struct cell *next, *previous;
    long padding[2];
};

enum linking { TO_OLDER = 1, TO_NEWER = 2 };

static struct cell *volatile newest;
static void *volatile kept;

NOINLINE static struct cell *list_new(unsigned linking, size_t length)
{
    struct cell *first = NULL;
    struct cell *last = NULL;
    while (length--) {
        struct cell *cell = must_alloc(sizeof *cell);
        *cell = (struct cell){ .previous = linking & TO_OLDER ? last : NULL };
        if (last && linking & TO_NEWER)
            last->next = cell;
        first = first ? first : cell;
        last = cell;
    }
    return linking & TO_NEWER ? first : last;
}

static void print_spacing_and_peak(void)
{
    size_t spacing = SIZE_MAX;
    char *last = must_alloc(sizeof(struct cell));
    for (int i = 0; i < 100000; i++) {
        char *next = must_alloc(sizeof(struct cell));
        size_t distance = (size_t)labs(next - last);
        spacing = distance && distance < spacing ? distance : spacing;
        last = next;
    }
    printf("spacing %zu\npeak_kib %zu\n", spacing, process_status("VmHWM"));
}

static void leak_lists(unsigned linking)
{
    for (size_t i = 0; i < 300 * MB / sizeof(struct cell) / 20; i++)
        newest = list_new(linking, 20);
    print_spacing_and_peak();
}

static void leak_stacks(void)
{
    leak_lists(TO_OLDER);
}

static void leak_queues(void)
{
    leak_lists(TO_NEWER);
}

/* A list that knows its own end, as a buffer does, keeps its neighbours on both sides. */
static void leak_chained_neighbours(void)
{
    static struct cell *volatile survivors[100];
    for (size_t i = 0; i < 300 * MB / sizeof(struct cell); i++) {
        struct cell *cell = must_alloc(sizeof *cell);
        *cell = (struct cell){ cell, cell };
        survivors[i / 1000 % COUNT(survivors)] = cell;
    }
    print_spacing_and_peak();
}

/* The cell in use holds all the older ones in doubt at the first collection, and their buffers. */
static void hold_one_round(void)
{
    static struct cell *volatile in_use;
    for (size_t i = 0; i < 1200; i++) {
        in_use = must_alloc(sizeof *in_use);
        *in_use = (struct cell){ in_use, memset(must_alloc(32 * KB), 0, 32 * KB) };
    }
    printf("peak_kib %zu\n", process_status("VmHWM"));
}

static void keep_everything(void)
{
    newest = list_new(TO_OLDER | TO_NEWER, 64 * MB / sizeof(struct cell));
    collect_full();
    print_spacing_and_peak();
}

NOINLINE static void *contents(size_t size, bool is_random)
{
    static uint64_t state = 88172645463325252U;
    uint64_t *words = must_alloc(size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        words[i] = is_random ? state : 0x5d5d5d5d5d5d5d5d;
    }
    return words;
}

static void leak_contents(size_t size, bool is_random)
{
    kept = contents(96 * MB, is_random);
    collect_full();
    for (size_t done = 0; done < 800 * MB; done += size)
        contents(size, is_random);
    printf("peak_kib %zu\n", process_status("VmHWM"));
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(leak_stacks),    SCENARIO(leak_queues),     SCENARIO(leak_chained_neighbours),
        SCENARIO(hold_one_round), SCENARIO(keep_everything),
    };
    size_t size;
    char form[16];
    if (sscanf(argv[1], "%15[a-z]:%zu", form, &size) != 2)
        return run_scenario(argv[1], scenarios, COUNT(scenarios));
    leak_contents(size, strcmp(form, "random") == 0);
    fflush(stdout);
    return pass();
}
