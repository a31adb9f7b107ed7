/* A heap-lab recording is either refused with a reason, or becomes data that a page can hold. */
#include "fuzzer.h"

#include "support/files.h"
#include "view/recording.h"

#include <string.h>

void fuzz_file(const char *path)
{
    struct file_contents file = file_read(path);
    struct recording_error error = { "" };
    json_t *commands = recording_parse(file.bytes, file.size, &error);
    REQUIRE(commands ? json_dumpb(commands, NULL, 0, 0) > 0 : strlen(error.text) > 0);
    json_decref(commands);
    free(file.bytes);
}
