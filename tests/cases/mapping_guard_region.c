/* Stacks with guard regions, in a mapping and in small and large blocks. There are pointers on both
 * sides of each guard. */
#include "case.h"
#include "guard.h"
#include "young.h"

int main(void)
{
    char *places[] = { map_anonymous(3 * PAGE), memset(map_anonymous(MB), 0, MB),
                       aligned_alloc(PAGE, 3 * PAGE), aligned_alloc(PAGE, MB) };

    make_heap_worth_tracking();
    for (size_t i = 0; i < COUNT(places); i++) {
        CHECK(places[i] != NULL);
        blocks_new((void **)(places[i] + PAGE) - BLOCKS);
        blocks_new((void **)(places[i] + 2 * PAGE));
        guard_install(places[i] + PAGE);
    }
    churn();
    for (size_t i = 0; i < COUNT(places); i++) {
        blocks_check((void **)(places[i] + PAGE) - BLOCKS);
        blocks_check((void **)(places[i] + 2 * PAGE));
    }
    return pass();
}
