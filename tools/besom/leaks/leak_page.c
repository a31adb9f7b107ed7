#include "leaks/leak_page.h"

#include "page/page.h"
#include "page/page_stacks.h"
#include "support/support.h"

VIEWER_FILE(leaks_script, "shapes.js, stack.js, kinds.js, leaks.js");

void leak_page_write(const char *path, json_t *report)
{
    json_t *data = must_have(json_copy(report));
    page_share_frames(data, "sites");
    page_write(path, leaks_script, data);
    json_decref(data);
}
