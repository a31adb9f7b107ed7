/* glibc's calls for tuning and inspecting its allocator. */
#include "alloc/thread.h"
#include "arch/call_on_stack.h"
#include "collect/idle.h"
#include "collect/upkeep.h"
#include "heap/parking.h"
#include "process/process.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>

static void *collect_after_spill(uintptr_t first, uintptr_t second, uintptr_t third,
                                 uintptr_t fourth, uintptr_t spill)
{
    (void)first, (void)second, (void)third, (void)fourth;
    upkeep_collect_for_trim(spill);
    return NULL;
}

EXPORT int malloc_trim(size_t kept)
{
    process_start();
    if (thread_own_heap())
        thread_heap_flush(thread_own_heap());
    parking_clear();
    call_with_spill(0, 0, 0, 0, collect_after_spill);
    size_t released = central_release_free_pages(SIZE_MAX);
    return released + heap_release(size_excess(heap.idle, kept)) > 0;
}

/* As in glibc, a negative size is a huge one. The parameters that are not named here tune bins and
 * arenas, of which a program can see nothing. */
EXPORT int mallopt(int parameter, int value)
{
    const int fast_bin_bytes_most = 160;
    process_start();
    if (parameter == M_TRIM_THRESHOLD)
        idle_set(IDLE_TRIMMED_FROM, (size_t)value);
    else if (parameter == M_TOP_PAD)
        idle_set(IDLE_PADDING, (size_t)value);
    else if (parameter == M_MMAP_THRESHOLD)
        idle_set(IDLE_UNMAPPED_FROM, (size_t)value);
    else if (parameter == M_MMAP_MAX)
        idle_set(IDLE_MAPPINGS_MOST, value > 0 ? (size_t)value : 0);
    else if (parameter == M_PERTURB)
        thread_set_perturbation(value);
    return parameter != M_MXFAST || (value >= 0 && value <= fast_bin_bytes_most);
}

EXPORT struct mallinfo2 mallinfo2(void)
{
    size_t idle = heap.idle;
    size_t total = heap.occupied + idle;
    size_t used = size_min(
        size_excess(heap.in_use,
                    parking_bytes() +
                        (thread_own_heap() ? thread_heap_unused_bytes(thread_own_heap()) : 0)),
        total);
    return (struct mallinfo2){
        .arena = total, .uordblks = used, .fordblks = total - used, .keepcost = idle
    };
}

EXPORT struct mallinfo mallinfo(void)
{
    struct mallinfo2 wide = mallinfo2();
    return (struct mallinfo){ .arena = (int)wide.arena,
                              .uordblks = (int)wide.uordblks,
                              .fordblks = (int)wide.fordblks,
                              .keepcost = (int)wide.keepcost };
}

EXPORT void malloc_stats(void)
{
    struct mallinfo2 now = mallinfo2();
    (void)fprintf(stderr,
                  "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
                  now.arena, now.uordblks);
}

EXPORT int malloc_info(int flags, FILE *stream)
{
    if (flags != 0)
        return EINVAL;
    struct mallinfo2 now = mallinfo2();
    (void)fprintf(stream,
                  "<malloc version=\"1\">\n<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
                  "<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
                  now.fordblks, now.arena);
    return 0;
}
