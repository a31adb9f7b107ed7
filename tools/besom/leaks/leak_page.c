#include "leaks/leak_page.h"

#include "page/page.h"
#include "page/page_stacks.h"
#include "support/support.h"

VIEWER_FILE(leaks_script, "shapes.js, " FINDINGS_SCRIPTS ", leaks.js");

void leak_page_write(const char *path, json_t *report)
{
    json_t *data = must_have(json_copy(report));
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
    json_t *findings = leak_report_json(report);
    json_object_set_new(findings, "sites", sums);
    return findings;
}
