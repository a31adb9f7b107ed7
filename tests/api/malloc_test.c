/* The malloc family behaves as glibc's does. The api_* cases cover overflow, errno and growth. */
#include "api.h"

/* From C23. This libc's headers may lack them. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

static void null_and_zero_mean_what_they_do_in_glibc(void **state)
{
    void *empty = malloc(0);
    assert_non_null(empty);
    assert_ptr_not_equal(empty, malloc(0));
    assert_non_null(calloc(0, 0));
    assert_non_null(realloc(NULL, 0));
    assert_int_equal(malloc_usable_size(NULL), 0);
    free(NULL);
    free_sized(NULL, 0);
    hidden freed = hide(empty);
    assert_null(realloc(empty, 0));
    assert_false(is_allocated(freed));
}

static void every_usable_byte_belongs_to_its_block_alone(void **state)
{
    for (size_t size = 1; size < 70000; size += size / 16 + 1) {
        char *blocks[4];
        for (unsigned i = 0; i < COUNT(blocks); i++) {
            blocks[i] = must_alloc(size);
            assert_int_equal((uintptr_t)blocks[i] % 16, 0);
            assert_true(malloc_usable_size(blocks[i]) >= size);
            fill(blocks[i], malloc_usable_size(blocks[i]), i);
        }
        for (unsigned i = 0; i < COUNT(blocks); i++) {
            size_t usable = malloc_usable_size(blocks[i]);
            verify(realloc(blocks[i], 2 * usable), usable, i);
        }
    }
}

static void calloc_clears_a_block_that_was_just_freed(void **state)
{
    for (size_t size = 1; size < 50 * MB; size = size * 3 + 1) {
        free(memset(must_alloc(size), 0xee, size));
        void *block = calloc(size, 1);
        assert_true(is_filled_with(block, size, 0));
        free(block);
    }
}

static void failed_realloc_leaves_the_block_alone(void **state)
{
    volatile size_t huge = SIZE_MAX / 2;
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        hidden block = hide(must_alloc(size));
        hold(&roots[0], block);
        fill(reveal(block), size, 1);
        errno = 0;
        assert_null(realloc(reveal(block), huge));
        assert_int_equal(errno, ENOMEM);
        assert_null(reallocarray(reveal(block), huge, 4));
        assert_true(is_allocated(block));
        verify(reveal(block), size, 1);
    }
}

static void odd_alignments_are_rounded_up_or_refused_as_in_glibc(void **state)
{
    volatile size_t odd = 48;
    volatile size_t huge = SIZE_MAX;
    void *result = &result;
    for (int i = 0; i < 8; i++)
        assert_int_equal((uintptr_t)memalign(odd, 1) % 64, 0);
    void *volatile refused = memalign(huge, 1); /* or clang assumes that it succeeds */
    assert_null(refused);
    assert_int_equal(errno, EINVAL);
    assert_int_equal(posix_memalign(&result, odd, 1), EINVAL);
    assert_int_equal(posix_memalign(&result, sizeof(void *) / 2, 1), EINVAL);
    assert_int_equal(posix_memalign(&result, 0, 1), EINVAL);
    assert_int_equal(posix_memalign(&result, 64, huge), ENOMEM);
    assert_ptr_equal(result, &result);
}

static void valloc_aligns_to_a_page_and_pvalloc_fills_one(void **state)
{
    volatile size_t huge = SIZE_MAX;
    for (int i = 0; i < 4; i++) {
        assert_int_equal((uintptr_t)valloc(1) % PAGE, 0);
        void *block = pvalloc(PAGE + 1);
        assert_int_equal((uintptr_t)block % PAGE, 0);
        assert_true(malloc_usable_size(block) >= 2 * (size_t)PAGE);
    }
    assert_null(pvalloc(huge));
}

static void sized_frees_free(void **state)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        hidden block = hide(must_alloc(size));
        free_sized(reveal(block), size);
        assert_false(is_allocated(block));
        block = hide(aligned_alloc(64, size));
        free_aligned_sized(reveal(block), 64, size);
        assert_false(is_allocated(block));
    }
}

static void mallinfo2_counts_the_bytes_in_use(void **state)
{
    void *blocks[100];
    besom_disable();
    size_t before = mallinfo2().uordblks;
    size_t total = 0;
    for (size_t i = 0; i < COUNT(blocks); i++)
        total += malloc_usable_size(blocks[i] = must_alloc(i % 10 ? BLOCK_SIZE : LARGE));
    struct mallinfo2 during = mallinfo2();
    for (size_t i = 0; i < COUNT(blocks); i++)
        free(blocks[i]);
    size_t after = mallinfo2().uordblks;
    besom_enable();
    assert_in_range(during.uordblks - before, total, total + COUNT(blocks));
    assert_int_equal(during.arena, during.uordblks + during.fordblks);
    assert_int_equal(after, before);
}

static void malloc_trim_returns_memory_and_says_whether_it_did(void **state)
{
    void *blocks[4000];
    malloc_trim(0);
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = memset(must_alloc(1000), 1, 1000);
    for (size_t i = 0; i < COUNT(blocks); i++)
        free(blocks[i]);
    size_t resident = process_status("RssAnon") * KB;
    assert_int_equal(malloc_trim(SIZE_MAX), 0);
    assert_int_equal(malloc_trim(0), 1);
    assert_int_equal(malloc_trim(0), 0);
    assert_true(process_status("RssAnon") * KB < resident - 2 * MB);
}

static void mallopt_accepts_what_glibc_does(void **state)
{
    assert_int_equal(mallopt(M_TRIM_THRESHOLD, 1 << 20), 1);
    assert_int_equal(mallopt(M_MMAP_THRESHOLD, 1 << 20), 1);
    assert_int_equal(mallopt(M_ARENA_MAX, 1), 1);
    assert_int_equal(mallopt(M_MXFAST, 64), 1);
    assert_int_equal(mallopt(M_MXFAST, 1000), 0);
}

static void malloc_info_writes_a_document(void **state)
{
    char text[1000] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_int_not_equal(malloc_info(1, stream), 0);
    assert_int_equal(malloc_info(0, stream), 0);
    fclose(stream);
    assert_ptr_equal(strstr(text, "<malloc version=\"1\">"), text);
    assert_non_null(strstr(text, "</malloc>\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(null_and_zero_mean_what_they_do_in_glibc),
        TEST(every_usable_byte_belongs_to_its_block_alone),
        TEST(calloc_clears_a_block_that_was_just_freed),
        TEST(failed_realloc_leaves_the_block_alone),
        TEST(odd_alignments_are_rounded_up_or_refused_as_in_glibc),
        TEST(valloc_aligns_to_a_page_and_pvalloc_fills_one),
        TEST(sized_frees_free),
        TEST(mallinfo2_counts_the_bytes_in_use),
        TEST(malloc_trim_returns_memory_and_says_whether_it_did),
        TEST(mallopt_accepts_what_glibc_does),
        TEST(malloc_info_writes_a_document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
