#include "leak_page.h"

#include "page.h"

VIEWER_FILE(leaks_script, "stack.js, leaks.js");

void leak_page_write(const char *path, json_t *report)
{
    page_write(path, leaks_script, report);
}
