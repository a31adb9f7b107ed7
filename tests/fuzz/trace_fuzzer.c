/* A trace is read, and then reported on as `besom pauses --html` would. */
#include "fuzzer.h"

#include "pauses/pause_report.h"

void fuzz_file(const char *path)
{
    struct pause_report report = pause_report_from(trace_read(path));
    pause_report_print(&report, stdout);
    json_t *charts = pause_report_charts(&report);
    REQUIRE(charts);
    json_decref(charts);
}
