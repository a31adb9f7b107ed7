/* The hash table, against an array with an entry for every key. */
#include "os/address_map.h"

#include "unit.h"

enum { KEYS_MOST = 4096 };

static uintptr_t keys[KEYS_MOST];
static uintptr_t values[KEYS_MOST]; /* 0 for a key that is absent */

static void expect_entry(const struct address_map *map, size_t index)
{
    const uintptr_t *found = address_map_find(map, keys[index]);
    assert_int_equal(found != NULL, values[index] != 0);
    assert_int_equal(found ? *found : 0, values[index]);
}

static void change_at_random(struct generator *random, size_t key_count, size_t steps)
{
    struct address_map map = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < key_count; i++) {
        keys[i] = (random_word(random) * KEYS_MOST + i) | (uintptr_t)1 << 63;
        values[i] = 0;
    }
    for (size_t step = 0; step < steps; step++) {
        size_t index = random_below(random, key_count);
        expect_entry(&map, index);
        count -= values[index] != 0;
        /* It fills at first and drains later. */
        values[index] = random_below(random, steps) >= step ? step + 1 : 0;
        if (values[index])
            assert_true(address_map_put(&map, keys[index], values[index]));
        else
            address_map_remove(&map, keys[index]);
        count += values[index] != 0;
        assert_int_equal(map.count, count);
    }
    for (size_t i = 0; i < key_count; i++)
        expect_entry(&map, i);
    address_map_clear(&map);
    assert_null(address_map_find(&map, keys[0]));
}

/* In small tables, chains often wrap around the end. */
static void small_maps_agree_with_the_model(void **state)
{
    struct generator random = generator_seeded();
    for (size_t round = 0; round < scaled(1000); round++)
        change_at_random(&random, 32, 500);
}

static void growing_map_agrees_with_the_model(void **state)
{
    struct generator random = generator_seeded();
    change_at_random(&random, KEYS_MOST, scaled(400000));
}

static void empty_map_has_nothing_to_find_or_remove(void **state)
{
    struct address_map map = { 0 };
    address_map_remove(&map, 16);
    assert_null(address_map_find(&map, 16));
    assert_true(address_map_put(&map, 16, 1));
    address_map_remove(&map, 0);
    assert_null(address_map_find(&map, 0));
    assert_int_equal(map.count, 1);
    address_map_clear(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_maps_agree_with_the_model),
        cmocka_unit_test(growing_map_agrees_with_the_model),
        cmocka_unit_test(empty_map_has_nothing_to_find_or_remove),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
