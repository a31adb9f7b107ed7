/* `besom view`: a heap-lab recording or a snapshot as one page. */
#include "files.h"
#include "page.h"
#include "recording.h"
#include "subcommand.h"
#include "support.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

VIEWER_FILE(recording_script, "forces.js, shapes.js, graph.js, replay.js, player.js, recording.js");

enum { FLAG_OUTPUT };

static void view_recording(const char *path, const char *page)
{
    struct recording_error error;
    struct file_contents contents = file_read(path);
    json_t *commands = recording_parse(contents.bytes, contents.size, &error);
    free(contents.bytes);
    if (!commands)
        FAIL("%s %s", path, text_escape(error.text));
    json_t *data = json_pack("{so so}", "name", text_json(basename(path)), "commands", commands);
    page_write(page, recording_script, data);
    json_decref(data);
}

static int run(const struct arguments *arguments)
{
    const char *path = arguments->files.items[0];
    const char *page = arguments->flags[FLAG_OUTPUT];
    if (!page)
        FAIL("name the page to write, as in `besom view %s -o heap.html`", path);
    file_require_writable(page);
    file_require_distinct(page, path);
    view_recording(path, page);
    return EXIT_SUCCESS;
}

const struct subcommand view_subcommand = {
    .name = "view",
    .summary = "draw a snapshot, or play a heap-lab recording, as one page",
    .description = "Writes one HTML page that works offline. It draws a snapshot's blocks, grouped\n"
                   "by where they were allocated, or plays a heap-lab recording step by step.\n",
    .files = "FILE -o PAGE",
    .file_count = 1,
    .flags = {
        [FLAG_OUTPUT] = { "output", "PAGE", "the page to write", 'o' },
    },
    .run = run,
};
