#include "heap/shares.h"

#include "os/helper_thread.h"

enum { SHARE_BYTES_LEAST = 1024, BUDGET_PER_PROCESSOR = 4 << 20 };

static _Atomic size_t share_count; /* over all threads; a hint, which guards nothing */

static unsigned processor_count(void)
{
    static unsigned count; /* 0 until it matters; threads that race set the same */
    if (!LOAD_RELAXED(count))
        STORE_RELAXED(count, processors_usable());
    return LOAD_RELAXED(count);
}

static size_t bytes_among(size_t count)
{
    if (count * SHARE_BYTES_MOST <= BUDGET_PER_PROCESSOR)
        return SHARE_BYTES_MOST;
    size_t budget = (size_t)BUDGET_PER_PROCESSOR * processor_count();
    return size_min(size_max(budget / count, SHARE_BYTES_LEAST), SHARE_BYTES_MOST);
}

size_t share_bytes(void)
{
    return bytes_among(share_count);
}

void shares_add(size_t count)
{
    share_count += count;
}

void shares_remove(size_t count)
{
    share_count -= count;
}

bool shares_add_if_spare(size_t count)
{
    if (bytes_among(share_count + count) < SHARE_BYTES_MOST)
        return false;
    shares_add(count);
    return true;
}
