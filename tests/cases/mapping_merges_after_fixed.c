/* An arena is built from pieces by every route, with collections between them. Each time mremap
 * needs the kernel to have merged the pieces. */
#include "case.h"
#include <stdbool.h>

#define PIECE (8 * MB)

enum { RW = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

static void map_piece(char *at, int protection, int flags)
{
    CHECK(mmap(at, PIECE, protection, ANONYMOUS | flags, -1, 0) == at);
}

static bool is_one_mapping(const char *start, const char *end)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    bool found = false;

    CHECK(maps != NULL);
    for (uintptr_t from, to; fscanf(maps, "%lx-%lx%*[^\n]", &from, &to) == 2;)
        found |= from <= (uintptr_t)start && (uintptr_t)end <= to;
    fclose(maps);
    return found;
}

static bool merges(unsigned route, size_t garbage)
{
    char *arena = mmap(NULL, 2 * PIECE, PROT_NONE, ANONYMOUS, -1, 0);
    char *second = arena + PIECE;

    map_piece(arena, RW, MAP_FIXED);
    memset(arena, 1, PIECE);
    make_garbage(garbage);
    if (route == 0) {
        map_piece(second, RW, MAP_FIXED);
    } else if (route == 1) {
        map_piece(second, RW, MAP_FIXED | MAP_POPULATE);
    } else if (route == 2) {
        CHECK(munmap(second, PIECE) == 0);
        map_piece(second, RW, MAP_FIXED_NOREPLACE);
    } else {
        map_piece(second, PROT_NONE, MAP_FIXED);
        CHECK(mprotect(second, PIECE, RW) == 0);
    }
    memset(second, 1, PIECE);
    if (!is_one_mapping(arena, second + PIECE))
        return munmap(arena, 2 * PIECE) != 0;
    CHECK((arena = mremap(arena, 2 * PIECE, 4 * PIECE, MREMAP_MAYMOVE)) != MAP_FAILED);
    CHECK(munmap(arena, 4 * PIECE) == 0);
    return true;
}

int main(void)
{
    /* What this kernel does by itself, before anything has been allocated to collect. */
    bool should_merge[4];
    for (unsigned route = 0; route < COUNT(should_merge); route++)
        should_merge[route] = merges(route, 0);
    if (!should_merge[0] && !should_merge[2])
        skip("this kernel does not merge a new mapping with one that has been written");
    for (unsigned route = 0; route < COUNT(should_merge); route++)
        if (should_merge[route] && !merges(route, 50 * MB))
            fail("the pieces of route %u have not merged", route);
    return pass();
}
