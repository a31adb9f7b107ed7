/* The chart under `besom status --watch`. */
#include "control/status_output.h"

#include "support/support.h"
#include "support/units.h"

enum { ROWS = 6, LEVELS = 8, AXIS_COLUMNS = 10 };

void history_add(struct history *history, struct members members)
{
    if (history->count == HISTORY_LENGTH)
        memmove(history->samples, history->samples + 1,
                --history->count * sizeof *history->samples);
    struct sample total = { 0, 0 };
    for (size_t index = 0; index < members.count; index++) {
        total.heap_bytes += member_number(&members.items[index], "heap_bytes");
        total.live_bytes += member_number(&members.items[index], "live_bytes");
    }
    history->samples[history->count++] = total;
}

/* Rows count from the bottom. */
static const char *cell_of(uint64_t bytes, uint64_t top, size_t row)
{
    static const char *const bars[LEVELS + 1] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    size_t height = (bytes * ROWS * LEVELS + top - 1) / top;
    return bars[size_min(size_excess(height, row * LEVELS), LEVELS)];
}

void history_print(const struct history *history, int64_t interval, FILE *out)
{
    uint64_t top = 1;
    for (size_t index = 0; index < history->count; index++)
        top = size_max(top, history->samples[index].heap_bytes);
    const struct sample *last = &history->samples[history->count - 1];
    fprintf(out, "\n  The heap of all these is %s, of which %s was live. A column is %s.\n",
            bytes_label((double)last->heap_bytes).text, bytes_label((double)last->live_bytes).text,
            duration_label(interval).text);
    for (size_t row = ROWS; row-- > 0;) {
        struct label tick = row == ROWS - 1 ? bytes_label((double)top) : (struct label){ "" };
        fprintf(out, "%*s │", AXIS_COLUMNS, row ? tick.text : "0");
        for (size_t index = 0; index < history->count; index++)
            fputs(cell_of(history->samples[index].heap_bytes, top, row), out);
        fputc('\n', out);
    }
}
