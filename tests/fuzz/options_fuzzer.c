/* BESOM_OPTIONS, and the durations that the command's own flags take. */
#include "fuzzer.h"

#include "base/options.h"
#include "support/files.h"
#include "support/support.h"
#include "support/units.h"

#include <string.h>

void fuzz_file(const char *path)
{
    struct file_contents file = file_read(path);
    char *text = must_have(strndup(file.bytes, file.size));
    struct options settings = { .growth = 100 };
    options_parse(&settings, text);
    REQUIRE(settings.growth >= 1 && settings.growth <= 100000 && settings.markers <= 256);
    REQUIRE(!*settings.trace || *settings.trace == '/');

    char expanded[PATH_MAX];
    if (options_path_for(settings.trace, UINT_MAX, true, expanded))
        REQUIRE(strlen(expanded) < sizeof expanded);
    int64_t nanoseconds;
    if (duration_parse(text, &nanoseconds))
        REQUIRE(nanoseconds >= 0);
    free(text);
    free(file.bytes);
}
