#include "support/table.h"

#include "support/support.h"

#include <stdarg.h>

enum { MOST_COLUMNS = 12 };

void table_add_row(json_t *table, ...)
{
    json_t *row = json_array();
    va_list cells;
    va_start(cells, table);
    for (const char *cell; (cell = va_arg(cells, const char *));)
        json_array_append_new(row, json_string(cell));
    va_end(cells);
    json_array_append_new(table, row);
}

static void print_at_least(json_t *table, size_t widths[MOST_COLUMNS], FILE *out)
{
    for (size_t line = 0; line < json_array_size(table); line++) {
        json_t *row = json_array_get(table, line);
        for (size_t column = 0; column < MOST_COLUMNS; column++)
            widths[column] =
                size_max(widths[column], json_string_length(json_array_get(row, column)));
    }
    for (size_t line = 0; line < json_array_size(table); line++) {
        json_t *row = json_array_get(table, line);
        for (size_t column = 0; column < size_min(json_array_size(row), MOST_COLUMNS); column++)
            fprintf(out, column ? "  %*s" : "  %-*s", (int)widths[column],
                    json_string_value(json_array_get(row, column)));
        fputc('\n', out);
    }
}

void table_print(json_t *table, FILE *out)
{
    /* These least widths make the tables of one report line up. */
    print_at_least(table, (size_t[MOST_COLUMNS]){ 29, 8, 7, 7, 7, 7, 7, 7 }, out);
}

void table_print_narrow(json_t *table, FILE *out)
{
    print_at_least(table, (size_t[MOST_COLUMNS]){ 0 }, out);
}
