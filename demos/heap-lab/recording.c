#include "recording.h"

#include "blocks.h"

#include <assert.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPENING "{\"type\": \"besom-recording\""

enum {
    FORMAT = 1,
    /* One command takes at most a step for each reference, and a few for each block. */
    COMMAND_STEPS_MOST = BLOCKS_MOST * (REFERENCES_MOST + 8),
};

const char *const collection_names[] = { "full", "young", "counts", NULL };

static const char *const step_names[] = {
    [STEP_CLEAR] = "clear",
    [STEP_ALLOCATE] = "allocate",
    [STEP_LINK] = "link",
    [STEP_UNLINK] = "unlink",
    [STEP_ROOT] = "root",
    [STEP_UNROOT] = "unroot",
    [STEP_COLLECT] = "collect",
    [STEP_QUEUE] = "queue",
    [STEP_DONE] = "done",
    [STEP_FIND_ROOT] = "find_root",
    [STEP_REMEMBERED] = "remembered",
    [STEP_MARK] = "mark",
    [STEP_SWEEP] = "sweep",
    [STEP_PROMOTE] = "promote",
    [STEP_COUNT] = "count",
    [STEP_RELEASE] = "release",
    [STEP_FREE] = "free",
};

static struct step steps[STEPS_MOST + COMMAND_STEPS_MOST];
static size_t step_count;
static size_t filed_count; /* the steps that belong to a command */

static struct recorded_command {
    char *text;
    struct steps steps;
} commands[COMMANDS_MOST];
static size_t command_count;

void record(struct step step)
{
    assert(step_count < STEPS_MOST + COMMAND_STEPS_MOST);
    steps[step_count++] = step;
}

bool recording_is_full(void)
{
    return step_count >= STEPS_MOST || command_count >= COMMANDS_MOST;
}

struct steps recording_end_command(const char *text)
{
    struct steps taken = { steps + filed_count, steps + step_count };
    if (filed_count == step_count)
        return taken;
    char *copy = strdup(text);
    if (!copy)
        err(EXIT_FAILURE, "cannot record the command");
    commands[command_count++] = (struct recorded_command){ copy, taken };
    filed_count = step_count;
    return taken;
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void write_details(FILE *file, const struct step *step)
{
    switch (step->type) {
    case STEP_CLEAR:
        break;
    case STEP_ALLOCATE:
        fprintf(file, ", \"block\": %d, \"old\": %s", step->block, boolean(step->old));
        break;
    case STEP_LINK:
    case STEP_UNLINK:
    case STEP_REMEMBERED:
        fprintf(file, ", \"from\": %d, \"to\": %d", step->from, step->block);
        break;
    case STEP_COLLECT:
        fprintf(file, ", \"kind\": \"%s\", \"automatic\": %s", collection_names[step->kind],
                boolean(step->automatic));
        break;
    case STEP_QUEUE:
        fprintf(file, ", \"block\": %d", step->block);
        if (step->from != NO_BLOCK)
            fprintf(file, ", \"from\": %d", step->from);
        break;
    case STEP_COUNT:
        fprintf(file, ", \"block\": %d, \"count\": %d", step->block, step->count);
        break;
    case STEP_RELEASE:
        fprintf(file, ", \"from\": %d, \"to\": %d, \"count\": %d", step->from, step->block,
                step->count);
        break;
    case STEP_DONE:
        fprintf(file, ", \"kept\": %d, \"freed\": %d", step->kept, step->freed);
        break;
    default:
        fprintf(file, ", \"block\": %d", step->block);
    }
}

static void write_command(FILE *file, const struct recorded_command *command)
{
    fprintf(file, "  {\"text\": \"%s\", \"steps\": [\n", command->text);
    for (const struct step *step = command->steps.first; step < command->steps.end; step++) {
        fprintf(file, "    {\"step\": \"%s\"", step_names[step->type]);
        write_details(file, step);
        fputs(step + 1 < command->steps.end ? "},\n" : "}\n", file);
    }
    fputs("  ]}", file);
}

static bool write_and_close(FILE *file)
{
    fprintf(file, OPENING ", \"format\": %d, \"commands\": [\n", FORMAT);
    for (size_t i = 0; i < command_count; i++) {
        write_command(file, &commands[i]);
        fputs(i + 1 < command_count ? ",\n" : "\n", file);
    }
    fputs("]}\n", file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

static bool is_recording(const char *path)
{
    char opening[sizeof OPENING];
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool matches = fgets(opening, sizeof opening, file) && strcmp(opening, OPENING) == 0;
    fclose(file);
    return matches;
}

static bool may_replace(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 ||
           (S_ISREG(status.st_mode) && (status.st_size == 0 || is_recording(path)));
}

const char *recording_save(const char *path)
{
    if (!may_replace(path))
        return "it exists, and is not a plain file that holds a recording";
    char draft[PATH_MAX + sizeof ".2147483647.part"];
    snprintf(draft, sizeof draft, "%s.%d.part", path, getpid());
    FILE *file = fopen(draft, "wx");
    if (!file)
        return strerror(errno);
    if (write_and_close(file) && rename(draft, path) == 0)
        return NULL;
    const char *failure = strerror(errno);
    unlink(draft);
    return failure;
}
