/* Random changes to graphs of blocks, mirrored in a model that the collector cannot see.
 *
 * Each block is filled with one byte, its tint, except where it holds a pointer. Whatever the model
 * can reach must be allocated and hold exactly that. Whatever it cannot reach must be reclaimed by
 * a full collection. With several threads each has a graph, and hands it on after every round; a
 * seed then replays the changes, though not where the collections fall among them. */
#include "api.h"
#include "cases/young.h"
#include "random.h"

enum {
    NODES = 2048,
    EDGES = 4,
    ROOTS = 48,
    THREADS = 4,
    ROUNDS = 6,
    STEPS = 2500,
    SIZE_MOST = 80000,
    STACK_SIZE = 1 << 20,
    WORD = sizeof(void *),
};

struct edge {
    struct node *target; /* NULL if there is none */
    size_t offset;       /* of the pointer in its holder */
    size_t interior;     /* how far into the target it points */
};

struct node {
    char *block; /* NULL if the node is spare */
    size_t size;
    enum besom_kind kind;
    unsigned char tint;
    bool reachable; /* as of the last trace */
    struct edge edges[EDGES];
};

/* All of it lives in a data block. */
struct graph {
    struct generator random;
    char *volatile *root_words;
    struct edge roots[ROOTS];
    struct node nodes[NODES];
    size_t next_node;
    char expected[SIZE_MOST];
};

static char *volatile root_words[THREADS][ROOTS];
static struct graph *graphs[THREADS];

#define FOR_EACH_NODE(name, graph) \
    for (struct node *name = (graph)->nodes; name < (graph)->nodes + NODES; name++)
#define FOR_EACH_EDGE(name, node) \
    for (struct edge *name = (node)->edges; name < (node)->edges + EDGES; name++)

static size_t below(struct graph *graph, size_t bound)
{
    return random_below(&graph->random, bound);
}

static char *pointer_of(const struct edge *edge)
{
    return edge->target ? edge->target->block + edge->interior : NULL;
}

static void trace_from(struct node *node)
{
    if (!node || node->reachable)
        return;
    node->reachable = true;
    FOR_EACH_EDGE(edge, node) {
        trace_from(edge->target);
    }
}

static void trace(struct graph *graph)
{
    FOR_EACH_NODE(node, graph)
    {
        node->reachable = false;
    }
    for (size_t i = 0; i < ROOTS; i++)
        trace_from(graph->roots[i].target);
}

static void check_node(struct graph *graph, struct node *node)
{
    if (besom_base(node->block + node->size - 1) != node->block)
        fail("a reachable block of kind %d and %zu bytes was reclaimed", node->kind, node->size);
    memset(graph->expected, node->tint, node->size);
    FOR_EACH_EDGE(edge, node) {
        if (edge->target)
            memcpy(graph->expected + edge->offset, &(char *){ pointer_of(edge) }, WORD);
    }
    if (memcmp(graph->expected, node->block, node->size) != 0)
        fail("a reachable block of kind %d and %zu bytes was changed", node->kind, node->size);
}

/* Checks what is reachable, and makes the other nodes spare. */
NOINLINE static void check_graph(struct graph *graph)
{
    trace(graph);
    FOR_EACH_NODE(node, graph)
    {
        if (node->reachable)
            check_node(graph, node);
        else
            *node = (struct node){ 0 };
    }
}

/* A reachable node, or NULL. */
static struct node *pick(struct graph *graph)
{
    struct node *node = graph->roots[below(graph, ROOTS)].target;
    for (size_t steps = below(graph, 24); node && steps > 0; steps--) {
        struct node *next = node->edges[below(graph, EDGES)].target;
        node = next ? next : node;
    }
    return node;
}

static void store(struct graph *graph, const struct node *holder, const struct edge *edge)
{
    char *slot = holder->block + edge->offset;
    char *pointer = pointer_of(edge);
    size_t way = below(graph, 3);
    if (holder->kind == BESOM_PLAIN) {
        memcpy(slot, &pointer, WORD);
    } else if (way == 0) {
        BESOM_WRITE(*(char **)slot, pointer);
    } else if (way == 1) {
        besom_copy(slot, &pointer, WORD);
    } else {
        besom_write_begin(holder->block, holder->size);
        *(char *volatile *)slot = pointer;
        besom_write_end(holder->block, holder->size);
    }
}

static void erase(const struct node *holder, const struct edge *edge)
{
    memset(holder->block + edge->offset, holder->tint, WORD);
}

static void cut(const struct node *holder, struct edge *edge)
{
    if (edge->target)
        erase(holder, edge);
    edge->target = NULL;
}

/* A root never points to a block's start, which would also keep the block before it. */
static void set_root(struct graph *graph, size_t index, struct node *target)
{
    size_t interior = target ? 1 + below(graph, target->size - 1) : 0;
    graph->roots[index] = (struct edge){ target, 0, interior };
    graph->root_words[index] = pointer_of(&graph->roots[index]);
}

static void attach(struct graph *graph, struct node *target)
{
    /* The changes below may cut the only paths to these two. */
    char *volatile held[2] = { target->block, NULL };
    struct node *holder = pick(graph);
    if (!holder || (holder->kind == BESOM_DATA && below(graph, 32) == 0)) {
        size_t index = below(graph, ROOTS);
        if (!graph->roots[index].target || graph->roots[index].target->kind == BESOM_DATA)
            set_root(graph, index, target);
    } else if (holder->kind != BESOM_DATA) {
        held[1] = holder->block;
        size_t offset = below(graph, holder->size - WORD + 1);
        if (holder->kind == BESOM_TRACKED || below(graph, 2))
            offset -= offset % WORD;
        FOR_EACH_EDGE(edge, holder) {
            if (edge->offset < offset + WORD && offset < edge->offset + WORD)
                cut(holder, edge);
        }
        struct edge *edge = &holder->edges[below(graph, EDGES)];
        cut(holder, edge);
        *edge = (struct edge){ target, offset, below(graph, 2) ? below(graph, target->size) : 0 };
        store(graph, holder, edge);
    }
    (void)held[0];
}

/* None fills its slot, since a pointer to such a block of malloc's keeps the one before it too. */
static size_t random_size(struct graph *graph)
{
    size_t choice = below(graph, 100);
    size_t size = WORD + below(graph, choice < 80 ? 256 : choice < 97 ? 5000 : SIZE_MOST - WORD);
    return size - (size % 16 == 0);
}

/* Up to the usable size, so that no stale pointer lingers past the end. */
static void tint_from(const struct node *node, size_t offset)
{
    memset(node->block + offset, node->tint, malloc_usable_size(node->block) - offset);
}

static char *allocate_somehow(struct graph *graph, enum besom_kind kind, size_t size)
{
    size_t way = below(graph, 8);
    if (kind == BESOM_PLAIN && way < 4)
        return must_alloc(size);
    size_t alignment = way == 7 ? (size_t)8 << below(graph, 11) : 1;
    char *block = way == 7 ? besom_alloc_aligned(kind, alignment, size) : allocate(kind, size);
    CHECK(block && (uintptr_t)block % alignment == 0);
    CHECK(kind == BESOM_DATA || is_filled_with(block, size, 0));
    return block;
}

static void add_node(struct graph *graph)
{
    struct node *node = &graph->nodes[graph->next_node++ % NODES];
    if (node->block)
        return;
    enum besom_kind kind = below(graph, 8) ? (enum besom_kind)below(graph, 2) : BESOM_DATA;
    size_t size = random_size(graph);
    char *volatile block = allocate_somehow(graph, kind, size);
    unsigned char tint = (unsigned char)(0xc0 + below(graph, 64));
    *node = (struct node){ .block = block, .size = size, .kind = kind, .tint = tint };
    tint_from(node, 0);
    attach(graph, node);
    (void)block;
}

/* Clears, or sets again, the pointers to a block from everything that the last trace reached. */
static void rewrite_pointers_to(struct graph *graph, const struct node *target, bool present)
{
    for (size_t i = 0; i < ROOTS; i++) {
        if (graph->roots[i].target == target && present)
            set_root(graph, i, graph->roots[i].target);
        else if (graph->roots[i].target == target)
            graph->root_words[i] = NULL;
    }
    FOR_EACH_NODE(holder, graph)
    {
        for (size_t i = 0; holder->reachable && i < EDGES; i++) {
            struct edge *edge = &holder->edges[i];
            if (edge->target != target)
                continue;
            edge->interior %= target->size;
            if (present)
                store(graph, holder, edge);
            else
                erase(holder, edge);
        }
    }
}

static void free_node(struct graph *graph, struct node *node)
{
    char *volatile block = node->block;
    trace(graph);
    rewrite_pointers_to(graph, node, false);
    free(block);
    for (size_t i = 0; i < ROOTS; i++)
        if (graph->roots[i].target == node)
            set_root(graph, i, NULL);
    FOR_EACH_NODE(holder, graph)
    {
        for (size_t i = 0; i < EDGES; i++)
            if (holder->edges[i].target == node)
                holder->edges[i].target = NULL;
    }
}

static void resize_node(struct graph *graph, struct node *node)
{
    char *volatile block = node->block;
    size_t size = random_size(graph);
    size_t kept = size < node->size ? size : node->size;
    FOR_EACH_EDGE(edge, node) {
        if (edge->offset + WORD > size)
            cut(node, edge);
    }
    trace(graph);
    rewrite_pointers_to(graph, node, false);
    block = realloc(block, size);
    CHECK(block != NULL);
    node->block = block;
    node->size = size;
    tint_from(node, kept);
    rewrite_pointers_to(graph, node, true);
    check_node(graph, node);
    (void)block;
}

static void step(struct graph *graph)
{
    size_t choice = below(graph, 1000);
    struct node *node = pick(graph);
    if (choice < 700 || !node)
        add_node(graph);
    else if (choice < 900)
        attach(graph, node);
    else if (choice < 950)
        cut(node, &node->edges[below(graph, EDGES)]);
    else if (choice < 965)
        free_node(graph, node);
    else if (choice < 992)
        resize_node(graph, node);
    else if (choice < 999)
        CHECK(besom_collect_young() == 0);
    else
        CHECK(besom_collect() == 0);
}

NOINLINE static void *mutate(void *graph)
{
    for (size_t count = 1; count <= STEPS; count++) {
        step(graph);
        if (count % 500 == 0)
            check_graph(graph);
    }
    return NULL;
}

/* The threads' stacks are unmapped afterwards: glibc would keep them, stale pointers and all. */
static void run_round(size_t round, size_t count)
{
    pthread_t threads[THREADS];
    char *stacks = map_anonymous(count * STACK_SIZE);
    for (size_t i = 1; i < count; i++) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stacks + i * STACK_SIZE, STACK_SIZE);
        threads[i] = spawn_with(&attributes, mutate, graphs[(round + i) % count]);
    }
    mutate(graphs[round % count]);
    for (size_t i = 1; i < count; i++)
        join(threads[i]);
    munmap(stacks, count * STACK_SIZE);
}

NOINLINE static void drop_some_roots(struct graph *graph)
{
    check_graph(graph);
    for (size_t i = 0; i < ROOTS / 4; i++)
        set_root(graph, below(graph, ROOTS), NULL);
}

/* Rarely, the aligned word in which an unaligned pointer starts is itself a tagged pointer. */
NOINLINE static bool has_accidental_pointer(struct graph *graph)
{
    const uintptr_t untagged = ((uintptr_t)1 << 47) - 1;
    bool found = false;
    trace(graph);
    FOR_EACH_NODE(node, graph)
    {
        for (size_t i = 0; node->reachable && i < EDGES; i++) {
            const struct edge *edge = &node->edges[i];
            if (edge->target && edge->offset % WORD)
                found |= !!besom_base(
                    (void *)(((uintptr_t *)node->block)[edge->offset / WORD] & untagged));
        }
    }
    return found;
}

/* Counts the blocks that were reachable at the last check and are no longer. */
NOINLINE static size_t check_garbage_is_gone(struct graph *graph)
{
    size_t count = 0;
    trace(graph);
    FOR_EACH_NODE(node, graph)
    {
        if (!node->block || node->reachable)
            continue;
        if (besom_base(node->block))
            fail("an unreachable block of kind %d and %zu bytes was kept", node->kind, node->size);
        count++;
    }
    check_graph(graph);
    return count;
}

static void run_model(size_t count)
{
    struct generator seeds = generator_seeded();
    size_t reclaimed = 0;
    for (size_t i = 0; i < count; i++) {
        graphs[i] = memset(allocate(BESOM_DATA, sizeof *graphs[i]), 0, sizeof *graphs[i]);
        graphs[i]->random.state = random_word(&seeds);
        graphs[i]->root_words = root_words[i];
        for (size_t root = 0; root < ROOTS; root++)
            set_root(graphs[i], root, NULL);
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        run_round(round, count);
        for (size_t i = 0; i < count; i++)
            drop_some_roots(graphs[i]);
        collect_full();
        bool exact = true;
        for (size_t i = 0; i < count; i++)
            exact &= !has_accidental_pointer(graphs[i]);
        for (size_t i = 0; exact && i < count; i++)
            reclaimed += check_garbage_is_gone(graphs[i]);
    }
    printf("%zu blocks were seen to be reclaimed\n", reclaimed);
}

static void exactly_the_reachable_blocks_survive_on_one_thread(void **state)
{
    run_model(1);
}

static void exactly_the_reachable_blocks_survive_on_several_threads(void **state)
{
    run_model(THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_reachable_blocks_survive_on_one_thread),
        cmocka_unit_test(exactly_the_reachable_blocks_survive_on_several_threads),
    };
    make_heap_worth_tracking();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
