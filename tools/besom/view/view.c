/* `besom view`: a heap-lab recording or a snapshot as one page. */
#include "leaks/leak_page.h"
#include "page/page.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/text.h"
#include "view/recording.h"
#include "view/recording_scripts.h"
#include "view/view_snapshot.h"

#include <stdlib.h>
#include <string.h>

VIEWER_FILE(recording_script, PLAYER_SCRIPTS ", recording.js");
VIEWER_FILE(snapshot_script, GRAPH_SCRIPTS
            ", " FINDINGS_SCRIPTS ", groups.js, group_details.js, group_table.js, snapshot.js");

enum { FLAG_OUTPUT, FLAG_SUPPRESSIONS };

/* These two free the contents. */
static json_t *read_recording(const char *path, struct file_contents contents)
{
    struct recording_error error;
    json_t *commands = recording_parse(contents.bytes, contents.size, &error);
    free(contents.bytes);
    if (!commands)
        FAIL("%s %s", path, text_escape(error.text));
    return json_pack("{so}", "commands", commands);
}

static json_t *read_snapshot(const char *path, struct file_contents contents,
                             struct words suppressions)
{
    struct call_stacks names = { .symbols = symbols_new() };
    struct leak_report report = { .names = &names };
    for (size_t index = 0; index < suppressions.count; index++)
        suppressions_read(&report.suppressions, suppressions.items[index]);
    struct snapshot snapshot;
    char *problem = snapshot_parse(&snapshot, &names, contents.bytes, contents.size);
    free(contents.bytes);
    if (problem)
        FAIL("%s %s", path, problem);
    snapshot_analyse(&snapshot);
    leak_report_add(&report, &snapshot);
    json_t *data = view_snapshot_data(&snapshot, &report);
    progress_end();
    leak_report_free(&report);
    snapshot_free(&snapshot);
    call_stacks_free(&names);
    return data;
}

static int run(const struct arguments *arguments)
{
    const char *path = arguments->files.items[0];
    const char *page = arguments_output(arguments->flags[FLAG_OUTPUT], arguments->files);
    if (!page)
        FAIL("name the page to write, as in `besom view %s -o heap.html`", path);

    struct words suppressions = arguments->repeats[FLAG_SUPPRESSIONS];
    arguments_output(page, suppressions);

    struct file_contents contents = file_read(path);
    bool is_snapshot = snapshot_is_one(contents.bytes, contents.size);
    json_t *data =
        is_snapshot ? read_snapshot(path, contents, suppressions) : read_recording(path, contents);
    json_object_set_new(data, "name", text_json(basename(path)));
    page_write(page, is_snapshot ? snapshot_script : recording_script, data);
    json_decref(data);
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
        [FLAG_SUPPRESSIONS] = { "suppressions", "FILE", "as for besom leaks; may be repeated", 0 },
    },
    .run = run,
};
