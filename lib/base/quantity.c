#include "base/quantity.h"

#include <string.h>
#include <strings.h>

/* With this many, a fraction of the largest unit still fits in a word. */
enum { MOST_DECIMALS = 6 };

bool quantity_parse_switch(const char *text, bool *result)
{
    static const char words[][6] = { "off", "on", "0", "1", "false", "true", "no", "yes" };
    for (size_t index = 0; index < COUNT_OF(words); index++) {
        if (strcasecmp(text, words[index]) == 0) {
            *result = index % 2;
            return true;
        }
    }
    return false;
}

/* Advances over digits. False if there are none, or too many for a word. */
static bool take_number(const char **text, size_t *number)
{
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number))
            return false;
    }
    return *text != start;
}

bool quantity_parse_count(const char *text, const char *unit, unsigned most, unsigned *result)
{
    size_t number;
    if (!take_number(&text, &number) || number < 1 || number > most)
        return false;
    if (*text && strcmp(text, unit) != 0)
        return false;
    *result = (unsigned)number;
    return true;
}

/* Zero if the text is no unit. */
static size_t unit_bytes(const char *text)
{
    static const char prefixes[] = "kKmMgGtT";
    if (!*text || strcasecmp(text, "b") == 0)
        return 1;
    const char *prefix = strchr(prefixes, *text++);
    if (!prefix || (*text && strcasecmp(text, "b") != 0 && strcasecmp(text, "ib") != 0))
        return 0;
    return KIB << (prefix - prefixes) / 2 * 10;
}

bool quantity_parse_size(const char *text, size_t *result)
{
    size_t whole;
    size_t numerator = 0;
    size_t denominator = 1;
    if (!take_number(&text, &whole))
        return false;
    if (*text == '.') {
        const char *decimal = ++text;
        if (!take_number(&text, &numerator) || text - decimal > MOST_DECIMALS)
            return false;
        for (; decimal < text; decimal++)
            denominator *= 10;
    }
    size_t unit = unit_bytes(text + (*text == ' '));
    bool splits_a_byte = unit == 1 && denominator > 1;
    if (!unit || splits_a_byte || __builtin_mul_overflow(whole, unit, &whole))
        return false;
    *result = whole + numerator * unit / denominator;
    return true;
}
