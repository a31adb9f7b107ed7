/* The command's graph analyses, against a model that follows their definitions to the letter. */
#include "snapshot/graph.h"

#include "random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { NODES_MOST = 60, EDGES_EACH_MOST = 4, ROUNDS = 2000, FAR = 1000 };

static uint32_t first_edge[NODES_MOST + 1], targets[NODES_MOST * EDGES_EACH_MOST];
static uint32_t queue[NODES_MOST];
static struct graph graph = { 0, first_edge, targets };
static struct generator generator;

/* The edges on a shortest way of at least one edge, or FAR. */
static unsigned distances[NODES_MOST][NODES_MOST];

/* Near edges make long paths, and far ones tangles. Returns the start. */
static uint32_t make_graph(void)
{
    size_t count = graph.node_count = 1 + (uint32_t)random_below(&generator, NODES_MOST);
    size_t degree = 1 + random_below(&generator, EDGES_EACH_MOST);
    size_t reach = random_below(&generator, 2) ? count : 4;
    uint32_t edge = 0;
    for (size_t node = 0; node < count; node++) {
        for (size_t left = random_below(&generator, degree + 1); left; left--)
            targets[edge++] =
                (uint32_t)((node + count - 1 + random_below(&generator, reach)) % count);
        first_edge[node + 1] = edge;
    }
    return (uint32_t)random_below(&generator, count);
}

static bool has_edge(uint32_t from, uint32_t to)
{
    for (uint32_t edge = first_edge[from]; edge < first_edge[from + 1]; edge++) {
        if (targets[edge] == to)
            return true;
    }
    return false;
}

/* Floyd and Warshall's, on ways that pass through no closed node. */
static void measure(uint64_t closed)
{
    uint32_t count = graph.node_count;
    for (uint32_t pair = 0; pair < count * count; pair++)
        distances[pair / count][pair % count] = has_edge(pair / count, pair % count) ? 1 : FAR;
    for (uint32_t middle = 0; middle < count; middle++) {
        for (uint32_t from = 0; from < count && !(closed >> middle & 1); from++) {
            for (uint32_t to = 0; to < count; to++) {
                unsigned through = distances[from][middle] + distances[middle][to];
                distances[from][to] = through < distances[from][to] ? through : distances[from][to];
            }
        }
    }
}

static uint64_t reached_without(uint32_t start, uint32_t removed)
{
    uint64_t reached = (uint64_t)(start != removed) << start;
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (uint32_t node = 0; node < graph.node_count; node++) {
            for (uint32_t edge = first_edge[node]; edge < first_edge[node + 1]; edge++)
                reached |= (reached >> node & (targets[edge] != removed)) << targets[edge];
        }
    }
    return reached;
}

static void paths_are_real_and_shortest(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t start = make_graph();
        uint32_t *parents = graph_shortest_paths(&graph, start, queue);
        measure(0);
        distances[start][start] = 0;
        for (uint32_t node = 0; node < graph.node_count; node++) {
            unsigned length = parents[node] == NO_NODE ? FAR : 0;
            for (uint32_t at = node; length < FAR && at != start; at = parents[at], length++)
                assert_true(has_edge(parents[at], at));
            assert_int_equal(length, distances[start][node]);
            if (node && queue[node] != NO_NODE)
                assert_true(distances[start][queue[node - 1]] <= distances[start][queue[node]]);
        }
        free(parents);
    }
}

static enum node_kind expected_kind(uint32_t start, uint32_t node)
{
    if (node == start || distances[start][node] < FAR)
        return NODE_REACHABLE;
    if (distances[node][node] < FAR)
        return NODE_CYCLE;
    for (uint32_t other = 0; other < graph.node_count; other++) {
        if (has_edge(other, node))
            return NODE_INDIRECT;
    }
    return NODE_DIRECT;
}

static void each_node_gets_the_kind_that_its_definition_gives(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t start = make_graph();
        uint32_t *parents = graph_shortest_paths(&graph, start, queue);
        uint8_t *kinds = graph_classify(&graph, parents);
        measure(0);
        for (uint32_t node = 0; node < graph.node_count; node++)
            assert_int_equal(kinds[node], expected_kind(start, node));
        free(parents);
        free(kinds);
    }
}

/* With a bit for each node's weight, a sum names the nodes in it. */
static void a_node_retains_what_its_removal_cuts_off(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t start = make_graph();
        uint64_t weights[NODES_MOST];
        for (uint32_t node = 0; node < graph.node_count; node++)
            weights[node] = 1UL << node;
        graph_retain(&graph, start, weights);
        uint64_t reached = reached_without(start, NODES_MOST);
        for (uint32_t node = 0; node < graph.node_count; node++)
            assert_int_equal(weights[node],
                             1UL << node | (reached & ~reached_without(start, node)));
    }
}

static void labels_spread_from_a_nearest_seed_and_stop_at_closed_nodes(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        make_graph();
        uint32_t labels[NODES_MOST];
        uint64_t seeds = 0, closed = 0;
        for (uint32_t node = 0; node < graph.node_count; node++) {
            size_t role = random_below(&generator, 8);
            labels[node] = role == 0 ? node + 1 : role == 1 ? NO_NODE : 0;
            seeds |= (uint64_t)(role == 0) << node;
            closed |= (uint64_t)(role == 1) << node;
        }
        graph_spread(&graph, labels);
        measure(closed);
        for (uint32_t node = 0; node < graph.node_count; node++) {
            unsigned nearest = FAR;
            for (uint32_t seed = 0; seed < graph.node_count; seed++) {
                if (seeds >> seed & 1 && distances[seed][node] < nearest)
                    nearest = distances[seed][node];
            }
            if ((seeds | closed) >> node & 1)
                assert_int_equal(labels[node], seeds >> node & 1 ? node + 1 : NO_NODE);
            else
                assert_int_equal(labels[node] ? distances[labels[node] - 1][node] : FAR, nearest);
        }
    }
}

/* Node 0 is the start, and points to node 1 or to nothing. The rest are a ring. */
static void a_ring_of_a_million_nodes_overflows_no_stack(void **state)
{
    enum { COUNT = 1000000 };
    static uint32_t firsts[COUNT + 1], nexts[COUNT], order[COUNT];
    static uint64_t weights[COUNT];
    struct graph ring = { COUNT, firsts, nexts };
    for (uint32_t node = 0; node < COUNT; node++) {
        firsts[node + 1] = node + 1;
        nexts[node] = node % (COUNT - 1) + 1;
        weights[node] = 1;
    }
    graph_retain(&ring, 0, weights);
    assert_int_equal(weights[1], COUNT - 1);
    assert_int_equal(weights[COUNT - 1], 1);
    firsts[0] = 1;
    uint32_t *parents = graph_shortest_paths(&ring, 0, order);
    uint8_t *kinds = graph_classify(&ring, parents);
    assert_int_equal(kinds[1], NODE_CYCLE);
    assert_memory_equal(kinds + 1, kinds + 2, COUNT - 2);
    free(parents);
    free(kinds);
}

int main(void)
{
    generator = generator_seeded();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_real_and_shortest),
        cmocka_unit_test(each_node_gets_the_kind_that_its_definition_gives),
        cmocka_unit_test(a_node_retains_what_its_removal_cuts_off),
        cmocka_unit_test(labels_spread_from_a_nearest_seed_and_stop_at_closed_nodes),
        cmocka_unit_test(a_ring_of_a_million_nodes_overflows_no_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
