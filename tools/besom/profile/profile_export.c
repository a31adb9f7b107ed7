/* A profile for programs to read: JSON, and folded stacks. */
#include "profile/profile_output.h"

#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <stdlib.h>

const char *const figure_keys[FIGURE_COUNT] = {
    [PEAK_BYTES] = "peak_bytes",
    [PEAK_BLOCKS] = "peak_blocks",
    [ALLOCATIONS] = "allocations",
    [ALLOCATED_BYTES] = "allocated_bytes",
    [TEMPORARIES] = "temporary_allocations",
    [LIVE_BYTES] = "live_bytes",
    [LIVE_BLOCKS] = "live_blocks",
};

/* Those from `first` on. */
static json_t *with_figures(json_t *object, const struct figures *figures, enum figure first)
{
    for (enum figure figure = first; figure < FIGURE_COUNT; figure++)
        json_object_set_new(object, figure_keys[figure],
                            json_integer((json_int_t)figures->of[figure]));
    return object;
}

static double in_ms(uint64_t nanoseconds)
{
    return (double)nanoseconds / NANOSECONDS_PER_MS;
}

static json_t *process_json(const struct profile_process *process)
{
    json_t *object = json_pack("{so sI sf sf}", "program", text_json(process->program), "pid",
                               (json_int_t)process->id, "duration_ms", in_ms(process->duration),
                               "peak_ms", in_ms(process->peak_time));
    return with_figures(object, &process->figures, PEAK_BYTES);
}

json_t *profile_timeline_json(const struct profile_process *process)
{
    json_t *points = json_array();
    for (size_t index = 0; index < process->timeline.count; index++) {
        const struct profile_point *point = &process->timeline.items[index];
        json_array_append_new(points, json_pack("{sf sI sI}", "ms", in_ms(point->time), "bytes",
                                                (json_int_t)point->bytes, "allocations",
                                                (json_int_t)point->allocations));
    }
    return points;
}

json_t *profile_summary_json(const struct profile_report *report)
{
    json_t *processes = json_array();
    for (size_t index = 0; index < report->processes.count; index++)
        json_array_append_new(processes, process_json(&report->processes.items[index]));
    const struct profile_process *largest = &report->processes.items[report->largest];
    json_t *object =
        json_pack("{si ss}", "format", 1, "source", report->is_of_snapshots ? "snapshot" : "run");
    json_object_update_new(object, process_json(largest));
    json_object_update_new(
        with_figures(object, &report->figures, PEAK_BYTES),
        json_pack("{sI so so so}", "sample_bytes", (json_int_t)largest->sample, "notes",
                  report->notes ? json_incref(report->notes) : json_array(), "processes", processes,
                  "timeline", profile_timeline_json(largest)));
    return object;
}

static json_t *site_json(const struct profile_report *report, const struct profile_site *site)
{
    json_t *ids = json_array();
    for (size_t index = 0; index < site->ids.count; index++)
        json_array_append_new(ids, json_integer(site->ids.items[index]));
    json_t *object = json_pack("{sI sI}", "bytes", (json_int_t)site->figures.of[PEAK_BYTES],
                               "blocks", (json_int_t)site->figures.of[PEAK_BLOCKS]);
    json_object_update_new(
        with_figures(object, &site->figures, ALLOCATIONS),
        json_pack("{ss ss so so so}", "kind", site->kind, "allocator",
                  site->stack->allocator ? site->stack->allocator : "", "address",
                  site->example ? json_sprintf("%#lx", site->example) : json_string(""), "pids",
                  ids, "stack", call_stack_json(report->names, site->stack)));
    return object;
}

/* A large program has many more sites than leaks, so each is written by itself, on one line. */
void profile_write_json(const struct profile_view *view, FILE *out)
{
    const struct profile_report *report = view->report;
    json_t *summary = profile_summary_json(report);
    const char *key;
    json_t *value;
    fputs("{\n", out);
    json_object_foreach(summary, key, value)
    {
        fprintf(out, " \"%s\": ", key);
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(13));
        fputs(",\n", out);
    }
    json_decref(summary);
    fputs(" \"sites\": [", out);
    for (size_t index = 0; index < report->sites.count; index++) {
        json_t *site = site_json(report, report->sites.items[index]);
        char *line = must_have(json_dumps(site, JSON_COMPACT));
        fprintf(out, "%s\n  %s", index ? "," : "", line);
        free(line);
        json_decref(site);
    }
    fputs("\n ]\n}\n", out);
}

void profile_write_folded(const struct profile_view *view, FILE *out)
{
    for (size_t index = 0; index < view->report->sites.count; index++) {
        const struct profile_site *site = view->report->sites.items[index];
        if (site->figures.of[view->figure])
            call_stack_write_folded(site->stack, site->figures.of[view->figure], out);
    }
}
