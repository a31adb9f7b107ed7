/* Through libdw, which loads libdebuginfod only once it is needed. Linked to the command, that and
 * its HTTP and TLS libraries would slow the start of every `besom run`. */
#include "symbols/debug_server.h"

#include "support/progress.h"
#include "support/support.h"
#include "support/text.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <stdlib.h>

/* Servers that have failed are not asked again, since each try may take DEBUGINFOD_TIMEOUT. */
static bool has_failed;

/* libdw asks on behalf of a module, and one with nothing but a build id will do. It hands on the
 * client's negative error number, or -1 if it has no client. */
static int ask(const unsigned char *build_id, size_t size)
{
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
    Dwfl *session = must_have(dwfl_begin(&callbacks));
    Dwfl_Module *module = must_have(dwfl_report_module(session, "", 0, 1));
    dwfl_module_report_build_id(module, build_id, size, 0);
    char *found = NULL;
    int result = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &found);
    free(found);
    dwfl_end(session);
    return result;
}

int debug_server_fetch(const unsigned char *build_id, size_t size)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!size || has_failed || !servers || !servers[strspn(servers, " ")])
        return -1;
    progress_step("asking debuginfod for a debug file");
    int result = ask(build_id, size);
    progress_end();
    has_failed = result < 0 && result != -ENOENT;
    if (has_failed)
        text_warn("no names from DEBUGINFOD_URLS: %s",
                  result == -1 ? "libdebuginfod is not installed" : strerror(-result));
    return result < 0 ? -1 : result;
}
