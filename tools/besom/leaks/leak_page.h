/* The page of `besom leaks --html`, and the part of it that a snapshot's page shows too. */
#ifndef BESOM_COMMAND_LEAK_PAGE_H
#define BESOM_COMMAND_LEAK_PAGE_H

#include "leaks/leak_report.h"

/* The files of tools/viewer/ that both pages need, for VIEWER_FILE. */
#define FINDINGS_SCRIPTS "kinds.js, list.js, stack.js, sites.js, findings.js"

/* Its data is the object that --json writes, so the two cannot disagree. */
void leak_page_write(const char *path, const struct leak_report *report);

/* That object, with its sites summed up into one of each kind, for tools/viewer/findings.js. */
json_t *leak_page_findings(const struct leak_report *report);

#endif
