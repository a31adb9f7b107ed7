/* Moves the only pointers to some tokens from place to place, while a large heap is marked.
 *
 * The heap is a ballast of linked nodes, whose spare words are among the places. Tokens are also
 * replaced by new ones, which start unmarked. The bookkeeping lives in data blocks, unscanned. */
#include "harness.h"

#include "failing_calls.h"
#include "random.h"

#include <sched.h>

enum {
    NODES = 100000,
    NODE_WORDS = 32,
    LISTS = 16,
    MOVERS = 3,
    TOKENS = 1024,
    ARENA_SIZE = TOKENS * 2048,
    SCAFFOLD_BLOCKS = 256,
    COLLECTIONS = 6,
};

enum place { IN_NODE, ON_STACK, IN_ARENA, IN_VECTOR, BEHIND_WEAK, PLACE_COUNT };

struct token {
    uint64_t serial;
    uint64_t *copy; /* of the serial, in a block that only the token leads to */
};

struct record {
    uint64_t serial;
    enum place place;
    size_t node;
};

/* On its thread's stack. */
struct mover {
    size_t number;
    struct generator random;
    struct record *records;
    struct token *on_stack[TOKENS];
    besom_weak *weaks[TOKENS];
    char *arena;
    struct token **vector;
    void **scaffold;
};

static void *volatile lists[LISTS];
static void ***nodes;
static size_t plain_every = 2; /* so many nodes hold one plain one */
static size_t place_count = PLACE_COUNT;
static struct generator seeds;
static atomic_bool finished;

static bool is_plain(size_t node)
{
    return node / LISTS % plain_every == 0;
}

static void build_ballast(void)
{
    seeds = generator_seeded();
    nodes = allocate(BESOM_DATA, NODES * sizeof *nodes);
    besom_disable();
    for (size_t i = 0; i < NODES; i++) {
        nodes[i] = allocate(is_plain(i) ? BESOM_PLAIN : BESOM_TRACKED, NODE_WORDS * sizeof(void *));
        BESOM_WRITE(nodes[i][0], lists[i % LISTS]);
        lists[i % LISTS] = nodes[i];
    }
    besom_enable();
    collect_full();
}

static size_t below(struct mover *mover, size_t bound)
{
    return random_below(&mover->random, bound);
}

static struct token *token_new(struct mover *mover, size_t index)
{
    struct token *token = allocate(BESOM_TRACKED, sizeof *token);
    BESOM_WRITE(token->copy, allocate(BESOM_DATA, sizeof *token->copy));
    token->serial = *token->copy = mover->records[index].serial = random_word(&mover->random);
    return token;
}

static struct token **slot_of(struct mover *mover, size_t index)
{
    const struct record *record = &mover->records[index];
    switch (record->place) {
    case IN_NODE:
        return (struct token **)&nodes[record->node][1 + index % (NODE_WORDS - 1)];
    case IN_ARENA:
        return (struct token **)(mover->arena + index * (ARENA_SIZE / TOKENS));
    case IN_VECTOR:
        return &mover->vector[index];
    default:
        return &mover->on_stack[index];
    }
}

static void put(struct mover *mover, size_t index, struct token *token)
{
    struct record *record = &mover->records[index];
    record->place = below(mover, 2) ? IN_NODE : (enum place)below(mover, place_count);
    do
        record->node = below(mover, NODES / MOVERS) * MOVERS + mover->number;
    while (*slot_of(mover, index));
    if (record->place == BEHIND_WEAK)
        CHECK((mover->weaks[index] = besom_weak_new(token)) != NULL);
    else if (record->place == IN_VECTOR || (record->place == IN_NODE && !is_plain(record->node)))
        BESOM_WRITE(*slot_of(mover, index), token);
    else
        *slot_of(mover, index) = token;
}

static struct token *take(struct mover *mover, size_t index)
{
    const struct record *record = &mover->records[index];
    struct token *volatile token = *slot_of(mover, index);
    *slot_of(mover, index) = NULL;
    if (record->place == BEHIND_WEAK) {
        token = besom_weak_get(mover->weaks[index]);
        mover->weaks[index] = NULL;
        if (!token)
            return token_new(mover, index);
    }
    if (!besom_base(token) || token->serial != record->serial || !besom_base(token->copy) ||
        *token->copy != record->serial)
        fail("a token was lost from place %d", record->place);
    return token;
}

static void move_arena(struct mover *mover)
{
    char *old = mover->arena;
    mover->arena = map_anonymous(ARENA_SIZE);
    if (below(mover, 2)) {
        CHECK(mremap(old, ARENA_SIZE, ARENA_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, mover->arena) ==
              mover->arena);
    } else {
        memcpy(mover->arena, old, ARENA_SIZE);
        CHECK(munmap(old, ARENA_SIZE) == 0);
    }
}

static void seal_for_a_while(void *pages, size_t size)
{
    CHECK(mprotect(pages, size, PROT_NONE) == 0);
    for (int i = 0; i < 8; i++)
        allocate(BESOM_DATA, 4 * KB);
    sched_yield();
    CHECK(mprotect(pages, size, PROT_READ | PROT_WRITE) == 0);
}

/* Empties whole spans whose blocks a marker may have queued, and fills some of another class. */
static void replace_scaffold(struct mover *mover)
{
    size_t size = 16 + below(mover, 2000);
    for (size_t i = 0; i < SCAFFOLD_BLOCKS; i++) {
        void *block = mover->scaffold[i];
        mover->scaffold[i] = NULL;
        free(block);
    }
    for (size_t i = 0; i < SCAFFOLD_BLOCKS; i++)
        BESOM_WRITE(mover->scaffold[i], allocate(BESOM_TRACKED, size));
}

/* It holds a whole page, wherever it starts. */
static size_t vector_size(void)
{
    return TOKENS * sizeof(void *) > 2 * PAGE ? TOKENS * sizeof(void *) : 2 * PAGE;
}

static void disturb(struct mover *mover)
{
    switch (below(mover, 5)) {
    case 0:
        move_arena(mover);
        break;
    case 1:
        seal_for_a_while(mover->arena, ARENA_SIZE);
        break;
    case 2:
        seal_for_a_while((char *)mover->vector + -(uintptr_t)mover->vector % PAGE, PAGE);
        break;
    case 3:
        CHECK((mover->vector = realloc(mover->vector, vector_size() << below(mover, 6))) != NULL);
        break;
    default:
        replace_scaffold(mover);
    }
}

static void move_some(struct mover *mover)
{
    for (int i = 0; i < 200; i++) {
        size_t index = below(mover, TOKENS);
        struct token *token = take(mover, index);
        put(mover, index, below(mover, 2) ? token : token_new(mover, index));
    }
    disturb(mover);
}

static void mover_init(struct mover *mover, size_t number)
{
    *mover = (struct mover){
        .number = number,
        .random = { seeds.state * MOVERS + number },
        .records = allocate(BESOM_DATA, TOKENS * sizeof *mover->records),
        .arena = memset(map_anonymous(ARENA_SIZE), 0, ARENA_SIZE),
        .vector = allocate(BESOM_TRACKED, vector_size()),
        .scaffold = allocate(BESOM_TRACKED, SCAFFOLD_BLOCKS * sizeof(void *)),
    };
    for (size_t index = 0; index < TOKENS; index++)
        put(mover, index, token_new(mover, index));
}

static void check_everything(struct mover *mover)
{
    for (size_t index = 0; index < TOKENS; index++)
        put(mover, index, take(mover, index));
    for (size_t i = mover->number; i < NODES; i += MOVERS)
        CHECK(besom_base(nodes[i]) && nodes[i][0] == (i < LISTS ? NULL : nodes[i - LISTS]));
}

static void *keep_moving(void *number)
{
    struct mover mover;
    mover_init(&mover, (size_t)number);
    sem_post(&parked);
    while (!finished)
        move_some(&mover);
    check_everything(&mover);
    return NULL;
}

static void allocate_garbage(void)
{
    allocate(BESOM_DATA, 64 * KB);
}

static void allocate_until_full_collection(void)
{
    for (uint64_t before = statistics().collections_full; statistics().collections_full == before;)
        allocate_garbage();
}

static void report(void)
{
    struct besom_stats stats = statistics();
    CHECK(stats.collections_skipped == 0);
    printf("concurrent %lu\n", stats.collections_concurrent);
}

/* Half of the collections are asked for, and allocation brings on the others. */
static void threads(void)
{
    pthread_t movers[MOVERS];
    build_ballast();
    for (size_t i = 0; i < MOVERS; i++) {
        movers[i] = spawn(keep_moving, (void *)i);
        await(&parked);
    }
    for (int i = 0; i < COLLECTIONS; i += 2) {
        CHECK(besom_collect() == 0);
        allocate_until_full_collection();
    }
    finished = true;
    for (size_t i = 0; i < MOVERS; i++)
        join(movers[i]);
    report();
}

/* So few plain blocks that marking can be concurrent without the kernel's help. */
static void threads_with_few_plain_blocks(void)
{
    plain_every = 200;
    threads();
}

static uint64_t collections_in(struct besom_stats stats)
{
    return stats.collections_full + stats.collections_young + stats.collections_skipped;
}

/* Returns after a pause that finished no collection. With young=off that is a concurrent one's. */
static void allocate_until_marking(void)
{
    for (size_t i = 0; i < 100000; i++) {
        struct besom_stats before = statistics();
        allocate_garbage();
        struct besom_stats after = statistics();
        if (after.pause_count > before.pause_count &&
            collections_in(after) == collections_in(before))
            return;
    }
    fail("no concurrent collection started");
}

static void move_through_a_collection(struct mover *mover)
{
    for (int i = 0; i < 5; i++)
        move_some(mover);
    allocate_until_full_collection();
    check_everything(mover);
}

static void fork_while_marking(pid_t (*fork_somehow)(void))
{
    struct mover mover;
    build_ballast();
    mover_init(&mover, 0);
    for (int round = 0; round < 4; round++) {
        allocate_until_marking();
        for (int i = 0; i < round; i++)
            move_some(&mover);
        pid_t child = fork_somehow();
        CHECK(child >= 0);
        if (child == 0) {
            move_through_a_collection(&mover);
            _exit(statistics().collections_skipped != 0);
        }
        expect_exit(child, 0);
        move_through_a_collection(&mover);
    }
    report();
}

static void forks(void)
{
    fork_while_marking(fork);
}

static void forks_without_handlers(void)
{
    fork_while_marking(_Fork);
}

/* If a marker thread stays, the test's guard against hanging ends this. */
static void await_being_alone(void)
{
    while (process_status("Threads") > 1)
        sleep_ms(1);
}

static void one_thread(void)
{
    struct mover mover;
    build_ballast();
    mover_init(&mover, 0);
    for (int round = 0; round < 3; round++)
        move_through_a_collection(&mover);
    await_being_alone();
    report();
}

static void no_new_threads(void)
{
    make_call_fail(SYS_clone, EAGAIN);
    make_call_fail(SYS_clone3, EAGAIN);
    one_thread();
}

static void idle_while_marking(void)
{
    struct mover mover;
    build_ballast();
    mover_init(&mover, 0);
    allocate_until_marking();
    await_being_alone();
    move_through_a_collection(&mover);
}

static void killed_while_marking(void)
{
    build_ballast();
    allocate_until_marking();
    allocate_until_full_collection();
    report();
    fflush(stdout);
    allocate_until_marking();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(threads),
        SCENARIO(threads_with_few_plain_blocks),
        SCENARIO(forks),
        SCENARIO(forks_without_handlers),
        SCENARIO(one_thread),
        SCENARIO(no_new_threads),
        SCENARIO(idle_while_marking),
        SCENARIO(killed_while_marking),
    };
    if (getenv("WITHOUT_WEAK_REFERENCES"))
        place_count = BEHIND_WEAK;
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
