/* Random graphs of objects with finalizers and links, against a model of libgc's rules.
 *
 * The model says what may happen at each collection: a stale word can delay a death, but nothing
 * may die early, and in the end nearly all that the model has die must have. */
#include "libgc_client.h"
#include "random.h"

enum { NODES = 300, EDGES = 2, ROOTS = 12, NONE = -1 };
enum rule { NO_FINALIZER, UNORDERED, ORDERED, IGNORING_SELF, RULES };

struct node {
    struct node *edges[EDGES];
    long id;
};

static struct model {
    int edges[EDGES];
    enum rule rule;
    bool finalized;
    bool reachable, may_finalize, kept; /* in the coming collection */
} model[NODES];

static struct node *volatile roots[ROOTS];
static int model_roots[ROOTS];
static void *short_links[NODES], *long_links[NODES];

static void finalize(void *object, void *data)
{
    const struct node *node = object;
    struct model *expected = &model[node->id];
    CHECK(expected->may_finalize && !expected->finalized && !short_links[node->id]);
    for (int edge = 0; edge < EDGES; edge++)
        CHECK(expected->edges[edge] == (node->edges[edge] ? node->edges[edge]->id : NONE));
    expected->finalized = true;
}

NOINLINE static void build(void)
{
    static __typeof__(GC_register_finalizer) *const registrars[RULES] = {
        [UNORDERED] = GC_register_finalizer_no_order,
        [ORDERED] = GC_register_finalizer,
        [IGNORING_SELF] = GC_register_finalizer_ignore_self,
    };
    struct generator generator = generator_seeded();
    struct node **nodes = GC_MALLOC(NODES * sizeof *nodes);
    for (int id = 0; id < NODES; id++)
        nodes[id] = GC_MALLOC(sizeof(struct node) + random_below(&generator, 100));
    for (int id = 0; id < NODES; id++) {
        model[id] = (struct model){ .rule = random_below(&generator, RULES) };
        nodes[id]->id = id;
        for (int edge = 0; edge < EDGES; edge++) {
            int target = random_below(&generator, 5) < 3
                             ? NONE
                             : (id + NODES - 2 + (int)random_below(&generator, 9)) % NODES;
            model[id].edges[edge] = target;
            nodes[id]->edges[edge] = target == NONE ? NULL : nodes[target];
        }
        short_links[id] = long_links[id] = model;
        GC_general_register_disappearing_link(&short_links[id], nodes[id]);
        GC_register_long_link(&long_links[id], nodes[id]);
        if (model[id].rule)
            registrars[model[id].rule](nodes[id], finalize, NULL, NULL, NULL);
    }
    for (int i = 0; i < ROOTS; i++)
        roots[i] = nodes[model_roots[i] = (int)random_below(&generator, NODES)];
    memset(nodes, 0, NODES * sizeof *nodes);
}

static void spread(bool marks[NODES], int id)
{
    if (id == NONE || marks[id])
        return;
    marks[id] = true;
    for (int edge = 0; edge < EDGES; edge++)
        spread(marks, model[id].edges[edge]);
}

static bool is_pending(int id)
{
    return model[id].rule && !model[id].finalized;
}

static void predict(void)
{
    bool marks[NODES] = { false };
    for (int i = 0; i < ROOTS; i++)
        spread(marks, model_roots[i]);
    for (int id = 0; id < NODES; id++)
        model[id].reachable = marks[id];
    for (int id = 0; id < NODES; id++)
        for (int edge = 0; is_pending(id) && model[id].rule >= ORDERED && edge < EDGES; edge++)
            if (model[id].rule == ORDERED || model[id].edges[edge] != id)
                spread(marks, model[id].edges[edge]);
    for (int id = 0; id < NODES; id++)
        model[id].may_finalize = is_pending(id) && !marks[id];
    for (int id = 0; id < NODES; id++)
        spread(marks, is_pending(id) ? id : NONE);
    for (int id = 0; id < NODES; id++)
        model[id].kept = marks[id];
}

/* Returns how many deaths are overdue. */
static int check(void)
{
    int overdue = 0;
    for (int id = 0; id < NODES; id++) {
        CHECK(short_links[id] || !model[id].reachable);
        CHECK(long_links[id] || !model[id].kept);
        overdue += (short_links[id] && !model[id].reachable) ||
                   (long_links[id] && !model[id].kept) ||
                   (model[id].may_finalize && !model[id].finalized);
    }
    return overdue;
}

int main(void)
{
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_finalize_on_demand(1);

    GC_disable();
    build();
    GC_enable();
    int overdue = 0;
    for (int round = 0; round < 2 * ROOTS; round++) {
        predict();
        drop_objects(256 * KB);
        collect();
        GC_invoke_finalizers();
        overdue = check();
        roots[round % ROOTS] = NULL;
        model_roots[round % ROOTS] = NONE;
    }
    CHECK(overdue < NODES / 5);
    return pass();
}
