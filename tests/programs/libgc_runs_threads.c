/* Threads and forks in a program that uses libgc. */
#include "libgc_client.h"

static void *volatile held[MANY];

static void *keep_on_own_stack(void *argument)
{
    void *mine[BLOCKS];
    CHECK(GC_thread_is_registered());
    for (unsigned round = 0; round < 20; round++) {
        for (unsigned i = 0; i < BLOCKS; i++)
            mine[i] = patterned(BLOCK_SIZE, i);
        drop_objects(MB / 2);
        blocks_check(mine);
    }
    verify(argument, BLOCK_SIZE, 7);
    return patterned(BLOCK_SIZE, 8);
}

static void *register_then_work(void *unused)
{
    struct GC_stack_base base;
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
    CHECK((char *)base.mem_base > (char *)&base && (char *)base.mem_base < (char *)&base + MB);
    CHECK(GC_register_my_thread(&base) == GC_SUCCESS);
    CHECK(GC_register_my_thread(&base) == GC_DUPLICATE);
    keep_on_own_stack(patterned(BLOCK_SIZE, 7));
    CHECK(GC_unregister_my_thread() == GC_SUCCESS && !GC_thread_is_registered());
    return NULL;
}

static void *join_while_blocking(void *thread)
{
    return join(*(pthread_t *)thread);
}

static void threads_keep_their_arguments_stacks_and_results(void)
{
    pthread_t threads[4];
    GC_allow_register_threads();
    pthread_t foreign = spawn(register_then_work, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, keep_on_own_stack, patterned(BLOCK_SIZE, 7)) == 0);
    GC_do_blocking(join_while_blocking, &foreign);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result = NULL;
        collect_and_reuse();
        CHECK(pthread_join(threads[i], &result) == 0);
        verify(result, BLOCK_SIZE, 8);
    }
}

static atomic_bool finished;

/* Neighbours come and go, and only hidden pointers lead to any of them. */
static void *replace_uncollectable(void *seed)
{
    static const size_t sizes[] = { 1, 15, 16, 32, 208, 256, 1008, 1024, 4096, 16384, 70000 };
    unsigned state = (uintptr_t)seed;
    GC_hidden_pointer mine[MANY] = { 0 };
    for (int step = 0; step < 50 * MANY; step++) {
        unsigned i = rand_r(&state) % MANY;
        void **object = mine[i] ? GC_REVEAL_POINTER(mine[i]) : NULL;
        if (object)
            verify(*object, BLOCK_SIZE, i);
        size_t size = sizeof *object + sizes[rand_r(&state) % (step % 50 ? 5 : COUNT(sizes))];
        if (object && step % 3 == 0) {
            object = GC_REALLOC(object, size);
        } else {
            GC_FREE(object);
            object = GC_MALLOC_UNCOLLECTABLE(size);
            *object = patterned(BLOCK_SIZE, i);
        }
        mine[i] = GC_HIDE_POINTER(object);
        drop_objects(KB / 2);
    }
    return NULL;
}

static void threads_replace_uncollectable_objects(void)
{
    pthread_t threads[3];
    for (uintptr_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, replace_uncollectable, (void *)i) == 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(GC_get_gc_no() > 0);
}

static void *identity(void *value)
{
    return value;
}

static void *allocate_until_finished(void *unused)
{
    while (!finished) {
        drop_objects(64 * KB);
        free(GC_call_with_alloc_lock(identity, malloc(100)));
    }
    return NULL;
}

/* Besom only: libgc would have to be asked before it starts. */
static void child_of_a_threaded_program_collects(void)
{
    pthread_t thread = spawn(allocate_until_finished, NULL);
    EACH(i) held[i] = patterned(BLOCK_SIZE, i);
    for (int round = 0; round < 10; round++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            GC_word before = GC_get_gc_no();
            collect_and_reuse();
            EACH(i) verify(held[i], BLOCK_SIZE, i);
            _exit(GC_get_gc_no() == before);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    finished = true;
    join(thread);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(threads_keep_their_arguments_stacks_and_results),
        SCENARIO(threads_replace_uncollectable_objects),
        SCENARIO(child_of_a_threaded_program_collects),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
