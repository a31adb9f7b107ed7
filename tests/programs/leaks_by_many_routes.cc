/* Leaks through each kind of allocator and frame. The size of a block tells which leak it is. */
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <pthread.h>

#define ROUTE extern "C" __attribute__((noinline)) void
#define INLINED static inline __attribute__((always_inline)) void

void *volatile sink;

/* The second store also keeps the allocation from being a tail call. */
#define LOSE(block) (sink = (block), sink = nullptr)

template <int size> struct Bytes {
    char bytes[size];
};

struct alignas(128) Aligned {
    char bytes[128];
};

struct Arena {
};

__attribute__((noinline)) void *operator new(size_t size, Arena &)
{
    return sink = ::operator new(size);
}

namespace shop
{
template <typename Item> struct Basket {
    __attribute__((noinline)) static void fill(int)
    {
        LOSE(malloc(101));
    }

    INLINED peek()
    {
        LOSE(malloc(102)); /* in peek */
    }
};
} // namespace shop

ROUTE through_inlined()
{
    shop::Basket<int>::peek(); /* calls peek */
}

ROUTE through_malloc()
{
    LOSE(malloc(103)); /* the first of two */
    LOSE(malloc(104));
}

ROUTE through_calloc()
{
    LOSE(calloc(1, 105));
}

ROUTE through_realloc()
{
    LOSE(realloc(malloc(1), 106));
}

ROUTE through_realloc_of_null()
{
    LOSE(realloc(sink, 107));
}

ROUTE through_posix_memalign()
{
    void *block;
    if (posix_memalign(&block, 64, 108) == 0)
        LOSE(block);
}

ROUTE through_aligned_alloc()
{
    LOSE(aligned_alloc(16, 112));
}

ROUTE through_strdup()
{
    LOSE(strdup("nine long"));
}

ROUTE through_new()
{
    LOSE(new Bytes<113>);
}

ROUTE through_array_new()
{
    LOSE(new char[114]);
}

ROUTE through_nothrow_new()
{
    LOSE(new (std::nothrow) char[115]);
}

ROUTE through_aligned_new()
{
    LOSE(new Aligned);
}

ROUTE through_placement_new()
{
    Arena arena;
    LOSE(new (arena) Bytes<116>);
}

ROUTE add_tail(void **head)
{
    *head = malloc(118);
}

ROUTE through_list()
{
    void **head = static_cast<void **>(calloc(1, 117));
    add_tail(head);
    LOSE(head);
}

extern "C" void *in_thread(void *)
{
    LOSE(malloc(119));
    return nullptr;
}

extern "C" __attribute__((constructor)) void before_main()
{
    LOSE(malloc(120));
}

ROUTE only_when_asked()
{
    LOSE(malloc(121));
}

ROUTE scrub_stack()
{
    char stack[16384];
    explicit_bzero(stack, sizeof stack);
}

int main(int count, char **)
{
    shop::Basket<int>::fill(count);
    through_inlined();
    through_malloc();
    through_calloc();
    through_realloc();
    through_realloc_of_null();
    through_posix_memalign();
    through_aligned_alloc();
    through_strdup();
    through_new();
    through_array_new();
    through_nothrow_new();
    through_aligned_new();
    through_placement_new();
    through_list();
    if (count > 1)
        only_when_asked();
    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    pthread_join(thread, nullptr);
    scrub_stack();
}
