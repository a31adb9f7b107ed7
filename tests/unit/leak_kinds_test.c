#include "leaks/leak_kinds.h"

#include "unit.h"

enum { NODES_MOST = 24 };

typedef bool matrix[NODES_MOST][NODES_MOST];

static void close_transitively(matrix reaches, uint32_t count)
{
    for (uint32_t via = 0; via < count; via++)
        for (uint32_t from = 0; from < count; from++)
            for (uint32_t to = 0; to < count; to++)
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
}

static enum snapshot_leak_kind model_kind(matrix reaches, uint32_t count, uint32_t node)
{
    bool is_reached = false;
    for (uint32_t from = 0; from < count; from++)
        is_reached |= reaches[from][node];
    return reaches[node][node] ? SNAPSHOT_CYCLE : is_reached ? SNAPSHOT_INDIRECT : SNAPSHOT_DIRECT;
}

static void kinds_agree_with_the_model(void **state)
{
    struct generator random = generator_seeded();
    for (size_t round = 0; round < scaled(2000); round++) {
        uint32_t count = 1 + random_below(&random, NODES_MOST);
        matrix reaches = { 0 };
        struct leak_graph graph;
        assert_true(leak_graph_create(&graph, count));
        for (uint32_t from = 0; from < count; from++) {
            for (size_t left = random_below(&random, 2 + round % 3); left > 0; left--) {
                uint32_t to = random_below(&random, count);
                reaches[from][to] = true;
                leak_graph_add_edge(&graph, from, to);
            }
        }
        leak_graph_find_cycles(&graph);
        close_transitively(reaches, count);
        for (uint32_t node = 0; node < count; node++)
            assert_int_equal(leak_graph_kind(&graph, node), model_kind(reaches, count, node));
        leak_graph_destroy(&graph);
    }
}

static void long_list_that_ends_in_a_long_ring_is_told_apart(void **state)
{
    uint32_t count = scaled(400000);
    struct leak_graph graph;
    assert_true(leak_graph_create(&graph, count));
    for (uint32_t node = 0; node < count; node++)
        leak_graph_add_edge(&graph, node, node + 1 < count ? node + 1 : count / 2);
    leak_graph_find_cycles(&graph);
    assert_int_equal(leak_graph_kind(&graph, 0), SNAPSHOT_DIRECT);
    for (uint32_t node = 1; node < count; node++)
        assert_int_equal(leak_graph_kind(&graph, node),
                         node < count / 2 ? SNAPSHOT_INDIRECT : SNAPSHOT_CYCLE);
    leak_graph_destroy(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_agree_with_the_model),
        cmocka_unit_test(long_list_that_ends_in_a_long_ring_is_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
