#include "report.h"

#include "page/page.h"
#include "support/units.h"

VIEWER_FILE(memory_script, "memory.js");

#define ROW "%-13s%-17s%10s%13s%10s%15s\n"

static const char *text_in(json_t *result, const char *key)
{
    return json_string_value(json_object_get(result, key));
}

static struct label bytes_in(json_t *result, const char *key)
{
    return bytes_label(json_number_value(json_object_get(result, key)));
}

static struct label duration_in(json_t *result, const char *key)
{
    return duration_label(1000 * json_integer_value(json_object_get(result, key)));
}

void report_print_table(json_t *results)
{
    printf(ROW, "workload", "strategy", "leaked", "peak memory", "time", "longest stall");
    json_t *workload_above = NULL;
    for (size_t index = 0; index < json_array_size(results); index++) {
        json_t *result = json_array_get(results, index);
        json_t *workload = json_object_get(result, "workload");
        if (!json_equal(workload, workload_above))
            putchar('\n');
        workload_above = workload;
        printf(ROW, text_in(result, "workload"), text_in(result, "strategy"),
               bytes_in(result, "leaked_bytes").text, bytes_in(result, "peak_bytes").text,
               duration_in(result, "time_us").text, duration_in(result, "longest_stall_us").text);
    }
}

void report_print_json(json_t *results)
{
    json_t *figures = json_deep_copy(results);
    for (size_t index = 0; index < json_array_size(figures); index++)
        json_object_del(json_array_get(figures, index), "memory");
    json_dumpf(figures, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(figures);
}

void report_write_page(json_t *results, const char *path)
{
    page_write(path, memory_script, results);
}
