#include "recording.h"

#include "line.h"

#include <assert.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TYPE "\"besom-recording\""

enum {
    FORMAT = 1,
    OPENING_BYTES = 1024,
    /* The last command may pass the limit, and then the heap may be restored, in loose steps. */
    STEPS_ROOM = STEPS_MOST + 2 * COMMAND_STEPS_MOST,
};

const char *const collection_names[] = { "full", "young", "counts", NULL };

const char *const step_names[] = {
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
    NULL,
};

static struct step steps[STEPS_ROOM];
static size_t step_count;
static size_t filed_count; /* the steps that belong to a command */

static struct recorded_command commands[COMMANDS_MOST];
static size_t command_count;

void record(struct step step)
{
    assert(step_count < STEPS_ROOM);
    steps[step_count++] = step;
}

bool recording_is_full(void)
{
    return step_count >= STEPS_MOST || command_count >= COMMANDS_MOST;
}

struct steps recording_loose_steps(void)
{
    return (struct steps){ steps + filed_count, steps + step_count };
}

void recording_drop_loose_steps(void)
{
    step_count = filed_count;
}

void recording_end_command(const char *text)
{
    char *copy = strdup(text);
    if (!copy)
        err(EXIT_FAILURE, "cannot record the command");
    commands[command_count++] = (struct recorded_command){ copy, recording_loose_steps() };
    filed_count = step_count;
}

struct recorded_commands recording_commands(void)
{
    return (struct recorded_commands){ commands, commands + command_count };
}

void recording_drop_last_command(void)
{
    struct recorded_command *last = &commands[--command_count];
    step_count = filed_count = (size_t)(last->steps.first - steps);
    free(last->text);
    last->text = NULL;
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

/* Not Jansson's work, whose many allocations would be made in the heap that is on show. */
static void write_escaped(FILE *file, const char *text)
{
    for (; *text; text++)
        fprintf(file, (unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c",
                *text);
}

static void write_command(FILE *file, const struct recorded_command *command)
{
    fputs("  {\"text\": \"", file);
    write_escaped(file, command->text);
    fputs("\", \"steps\": [\n", file);
    for (const struct step *step = command->steps.first; step < command->steps.end; step++) {
        fprintf(file, "    {\"step\": \"%s\"", step_names[step->type]);
        write_details(file, step);
        fputs(step + 1 < command->steps.end ? "},\n" : "}\n", file);
    }
    fputs("  ]}", file);
}

void recording_write(FILE *file)
{
    fprintf(file, "{\"type\": " TYPE ", \"format\": %d, \"commands\": [\n", FORMAT);
    for (size_t i = 0; i < command_count; i++) {
        write_command(file, &commands[i]);
        fputs(i + 1 < command_count ? ",\n" : "\n", file);
    }
    fputs("]}\n", file);
}

static bool write_and_close(FILE *file)
{
    recording_write(file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

static bool opens_an_object_with(const char *path, const char *text)
{
    char opening[OPENING_BYTES + 1];
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    opening[fread(opening, 1, OPENING_BYTES, file)] = '\0';
    fclose(file);
    return opening[strspn(opening, BYTE_ORDER_MARK " \t\r\n")] == '{' && strstr(opening, text);
}

bool recording_may_be_in(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && opens_an_object_with(path, "");
}

static bool may_replace(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 ||
           (S_ISREG(status.st_mode) && (status.st_size == 0 || opens_an_object_with(path, TYPE)));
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
