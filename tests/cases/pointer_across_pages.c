/* A packed record's pointer straddles two old pages, and only the bytes that change are stored, so
 * only one of the two pages is written. */
#include "case.h"
#include "young.h"

enum { SIZE = 512, LOW_BYTE = 0x40 };
#define STRIDE (8 * PAGE)

/* Even slots have one byte on their first page, and odd ones all but the top three. */
static unsigned char *slot_at(char *memory, unsigned index)
{
    return (unsigned char *)memory + (index + 1) * STRIDE - (index % 2 ? 5 : 1);
}

/* Every pointer stored has the same lowest byte, and the same top three. */
NOINLINE static void store_blocks(char *memory)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        uintptr_t block = (uintptr_t)block_new_sized(SIZE, i);
        uintptr_t inside = block + (unsigned char)(LOW_BYTE - block);
        volatile unsigned char *slot = slot_at(memory, i);

        memory[i] = (char)(inside - block);
        for (size_t byte = 0; byte < sizeof inside; byte++, inside >>= 8)
            if (slot[byte] != (unsigned char)inside)
                slot[byte] = (unsigned char)inside;
    }
}

NOINLINE static void check_blocks(char *memory)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        char *inside;

        memcpy(&inside, slot_at(memory, i), sizeof inside);
        block_check_sized(inside - (unsigned char)memory[i], SIZE, i);
    }
}

int main(void)
{
    const size_t size = (size_t)(BLOCKS + 1) * STRIDE;
    char *places[] = { aligned_alloc(PAGE, size), map_anonymous(size) };

    make_heap_worth_tracking();
    for (size_t i = 0; i < COUNT(places); i++) {
        CHECK(places[i] != NULL);
        store_blocks(memset(places[i], 0, size));
        ask_for_young_collection();
        ask_for_young_collection();
        store_blocks(places[i]);
        ask_for_young_collection();
    }
    churn();
    for (size_t i = 0; i < COUNT(places); i++)
        check_blocks(places[i]);
    return pass();
}
