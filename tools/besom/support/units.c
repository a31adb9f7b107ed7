#include "support/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
    const char *name;
    double size;
};

/* The last entry is only another spelling. */
static const struct unit time_units[] = {
    { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "µs", 1e3 },
};

static const struct unit byte_units[] = {
    { "B", 1 }, { "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 }, { "TiB", 0x1p40 },
};

/* Three significant digits, in the largest unit that the value reaches. */
static struct label scaled_label(double value, const struct unit *units, size_t count)
{
    const struct unit *unit = &units[count - 1];
    while (unit > units && value < unit->size)
        unit--;
    value /= unit->size;
    int decimals = unit == units ? 0 : (value < 9.995) + (value < 99.95);
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, unit->name);
    return label;
}

struct label duration_label(int64_t nanoseconds)
{
    return scaled_label((double)nanoseconds, time_units, COUNT_OF(time_units) - 1);
}

struct label bytes_label(double bytes)
{
    return scaled_label(bytes, byte_units, COUNT_OF(byte_units));
}

struct label percent_label(double fraction)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%.1f%%", 100 * fraction);
    return label;
}

bool duration_parse(const char *text, int64_t *nanoseconds)
{
    char *unit;
    double number = strtod(text, &unit);
    for (size_t index = 0; unit != text && index < COUNT_OF(time_units); index++) {
        double value = number * time_units[index].size;
        if (strcasecmp(unit + (*unit == ' '), time_units[index].name) == 0 && value >= 0 &&
            value < 1e18) {
            *nanoseconds = llround(value);
            return true;
        }
    }
    return false;
}
