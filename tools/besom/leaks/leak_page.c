#include "leaks/leak_page.h"

#include "page/page.h"
#include "page/page_stacks.h"
#include "support/support.h"

VIEWER_FILE(leaks_script, "shapes.js, " FINDINGS_SCRIPTS ", leaks.js");

static json_t *report_for_page(const struct leak_report *report)
{
    json_t *errors = json_array();
    for (size_t index = 0; index < report->heap_errors.count; index++)
        json_array_append_new(
            errors, heap_error_as_printed(&report->heap_errors.items[index], report->names));
    json_t *data = leak_report_json(report);
    json_object_set_new(data, "heap_errors", errors);
    return data;
}

void leak_page_write(const char *path, const struct leak_report *report)
{
    json_t *data = report_for_page(report);
    page_share_frames(data, "sites");
    page_write(path, leaks_script, data);
    json_decref(data);
}

json_t *leak_page_findings(const struct leak_report *report)
{
    struct amount kinds[NODE_KIND_COUNT] = { 0 };
    for (size_t index = 0; index < report->sites.count; index++)
        amount_add(&kinds[report->sites.items[index]->kind], report->sites.items[index]->amount);
    json_t *sums = json_array();
    for (enum node_kind kind = NODE_DIRECT; kind < NODE_KIND_COUNT; kind++)
        json_array_append_new(sums, json_pack("{ss sI sI}", "kind", node_kind_name(kind), "blocks",
                                              (json_int_t)kinds[kind].blocks, "bytes",
                                              (json_int_t)kinds[kind].bytes));
    json_t *findings = report_for_page(report);
    json_object_set_new(findings, "sites", sums);
    return findings;
}
