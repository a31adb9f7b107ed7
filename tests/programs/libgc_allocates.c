/* What libgc's allocation calls return. */
#include "libgc_client.h"

static void *volatile held[MANY];
static const size_t sizes[] = {
    1, 15, 16, 32, 208, 255, 256, 1008, 1023, 1024, 4096, 16384, 70000
};

static void objects_are_cleared_even_when_reused(void)
{
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < COUNT(sizes); i++) {
            char *object = i % 2 ? GC_MALLOC(sizes[i]) : GC_MALLOC_IGNORE_OFF_PAGE(sizes[i]);
            CHECK(is_zero(object, sizes[i]) && (uintptr_t)object % 16 == 0);
            memset(object, 0xee, sizes[i]);
            if (round % 3 == 0)
                GC_FREE(object);
        }
    }
    CHECK(GC_MALLOC(0) != NULL && GC_get_gc_no() > 1);
}

static void base_and_size_describe_objects(void)
{
    for (size_t i = 0; i < COUNT(sizes); i++) {
        char *object = i % 2 ? GC_MALLOC(sizes[i]) : GC_MALLOC_ATOMIC(sizes[i]);
        CHECK(GC_base(object + sizes[i] / 2) == object && GC_base(object + sizes[i]) == object);
        CHECK(GC_size(object) >= sizes[i] && GC_size(object) <= 2 * sizes[i] + 16);
        CHECK(GC_is_heap_ptr(object));
    }
    CHECK(!GC_base((void *)held) && !GC_base(NULL) && !GC_is_heap_ptr((void *)held));
}

static size_t exact_size(unsigned i)
{
    return (size_t)16 << i % 8;
}

NOINLINE static void hold_only_ends(void)
{
    char **ends = GC_MALLOC(MANY * sizeof *ends);
    EACH(i)
    {
        ends[i] = (char *)patterned(exact_size(i), i) + exact_size(i);
        patterned(exact_size(i), 0);
    }
    held[0] = ends;
}

static void pointer_past_the_end_in_an_object_keeps(void)
{
    hold_only_ends();
    collect_and_reuse();
    for (unsigned i = 0; i < 20 * MANY; i++)
        patterned(exact_size(i), 0);
    EACH(i) verify(((char **)held[0])[i] - exact_size(i), exact_size(i), i);
}

static void realloc_keeps_contents_and_clears_growth(void)
{
    size_t size = 1;
    char *object = patterned(size, 1);
    for (unsigned step = 0; step < 2000; step++) {
        size_t next = step % 2 ? size * 3 / 4 + 1 : size < 100000 ? size * 3 / 2 + 3 : 5;
        object = GC_REALLOC(object, next);
        verify(object, next < size ? next : size, 1);
        CHECK(next <= size || is_zero(object + size, next - size));
        fill(object, size = next, 1);
    }
    CHECK(GC_REALLOC(object, 0) == NULL && is_zero(GC_REALLOC(NULL, 40), 40));

    char *data = GC_MALLOC_ATOMIC(size = 100);
    for (fill(data, size, 2); size < 2 * MB; fill(data, size *= 3, 2))
        verify(data = GC_REALLOC(data, 3 * size), size, 2);
}

static void aligned_objects_and_strings(void)
{
    void *object = NULL;
    for (size_t alignment = 8; alignment <= PAGE; alignment *= 2) {
        object = GC_memalign(alignment, 100);
        CHECK((uintptr_t)object % alignment == 0 && is_zero(object, 100));
        CHECK(GC_posix_memalign(&object, alignment, 5000) == 0);
        CHECK((uintptr_t)object % alignment == 0 && is_zero(object, 5000));
    }
    CHECK(GC_posix_memalign(&object, 24, 8) == EINVAL);
    CHECK(strcmp(GC_STRDUP("broom"), "broom") == 0 && GC_strdup(NULL) == NULL);
    CHECK(strcmp(GC_STRNDUP("broom", 3), "bro") == 0 && strcmp(GC_STRNDUP("ab", 9), "ab") == 0);
    unsigned count = 0;
    for (object = GC_malloc_many(40); object; object = GC_NEXT(object), count++)
        CHECK(GC_size(object) >= 40 && is_zero((void **)object + 1, 32));
    CHECK(count > 0);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(objects_are_cleared_even_when_reused),
        SCENARIO(base_and_size_describe_objects),
        SCENARIO(pointer_past_the_end_in_an_object_keeps),
        SCENARIO(realloc_keeps_contents_and_clears_growth),
        SCENARIO(aligned_objects_and_strings),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
