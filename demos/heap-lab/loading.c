/* A child process parses the file, because a stale pointer to any of Jansson's many allocations
 * could come to point at one of the lab's blocks, and keep it alive. It sends each command through
 * a pipe: its text with the zero byte, its number of steps, and the steps. */
#include "loading.h"

#include "plan.h"

#include "support/files.h"
#include "support/text.h"
#include "view/recording.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int index_in(const char *const *names, const json_t *name)
{
    int index = 0;
    while (names[index + 1] && strcmp(names[index], json_string_value(name)) != 0)
        index++;
    return index;
}

static int number_or(const json_t *step, const char *key, int absent)
{
    const json_t *value = json_object_get(step, key);
    return value ? (int)json_integer_value(value) : absent;
}

/* recording_parse has checked its keys. */
static struct step step_from_json(const json_t *json)
{
    struct step step = {
        .type = (enum step_type)index_in(step_names, json_object_get(json, "step")),
        .block = number_or(json, "block", number_or(json, "to", 0)),
        .from = number_or(json, "from", NO_BLOCK),
    };
    if (step.type == STEP_ALLOCATE) {
        step.old = json_is_true(json_object_get(json, "old"));
    } else if (step.type == STEP_COLLECT) {
        step.kind = (enum collection_kind)index_in(collection_names, json_object_get(json, "kind"));
        step.automatic = json_is_true(json_object_get(json, "automatic"));
    } else if (step.type == STEP_DONE) {
        step.kept = number_or(json, "kept", 0);
        step.freed = number_or(json, "freed", 0);
    } else {
        step.count = number_or(json, "count", 0);
    }
    return step;
}

/* `besom view` plays some recordings that the lab could not have made. Returns what is wrong with
 * the next command's steps, or NULL. */
static const char *follow_steps(struct plan *plan, const json_t *steps)
{
    bool is_collecting = false;
    for (size_t index = 0; index < json_array_size(steps); index++) {
        struct step step = step_from_json(json_array_get(steps, index));
        if (step.block >= IDS_MOST)
            return "has an id over the lab's limit";
        if (step.type == STEP_LINK && plan_has_reference(plan, step.from, step.block))
            return "adds a reference that exists";
        plan_apply(plan, &step);
        if (step.type == STEP_DONE && plan_dangles(plan))
            return "frees a block that is still in use";
        is_collecting ^= step.type == STEP_COLLECT || step.type == STEP_DONE;
    }
    return is_collecting ? "stops in the middle of a collection" : NULL;
}

static void send_command(FILE *channel, const json_t *text, const json_t *steps)
{
    size_t count = json_array_size(steps);
    fwrite(json_string_value(text), 1, json_string_length(text) + 1, channel);
    fwrite(&count, sizeof count, 1, channel);
    for (size_t index = 0; index < count; index++) {
        struct step step = step_from_json(json_array_get(steps, index));
        fwrite(&step, sizeof step, 1, channel);
    }
}

static json_t *parse_commands(const char *path)
{
    struct recording_error error;
    struct file_contents contents = file_read(path);
    json_t *commands = recording_parse(contents.bytes, contents.size, &error);
    if (!commands)
        errx(EXIT_FAILURE, "%s %s", path,
             error.is_foreign ? "is not a heap-lab recording" : text_escape(error.text));
    free(contents.bytes);
    return commands;
}

static void send_commands(FILE *channel, const char *path)
{
    static struct plan plan;
    const json_t *commands = parse_commands(path);
    size_t total = 0;
    for (size_t index = 0; index < json_array_size(commands); index++) {
        const json_t *command = json_array_get(commands, index);
        const json_t *steps = json_object_get(command, "steps");
        bool fits = total < STEPS_MOST && json_array_size(steps) <= COMMAND_STEPS_MOST;
        const char *fault = fits ? follow_steps(&plan, steps) : "passes the lab's limit of steps";
        if (fault)
            errx(EXIT_FAILURE, "cannot continue from %s: command %zu %s", path, index + 1, fault);
        send_command(channel, json_object_get(command, "text"), steps);
        total += json_array_size(steps);
    }
}

static void receive_commands(FILE *channel)
{
    char *text = NULL;
    size_t room = 0;
    size_t count = 0;
    while (getdelim(&text, &room, '\0', channel) > 0 && fread(&count, sizeof count, 1, channel)) {
        for (struct step step; count > 0 && fread(&step, sizeof step, 1, channel); count--)
            record(step);
        recording_end_command(text);
    }
    free(text);
}

void load_recording(const char *path)
{
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    FILE *channel = child < 0 ? NULL : child ? fdopen(ends[0], "r") : fdopen(ends[1], "w");
    if (!channel)
        err(EXIT_FAILURE, "cannot read %s", path);
    close(ends[child ? 1 : 0]);
    if (child == 0) {
        send_commands(channel, path);
        _exit(fclose(channel) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    receive_commands(channel);
    fclose(channel);
    int status = 0;
    if (waitpid(child, &status, 0) != child || WIFSIGNALED(status))
        errx(EXIT_FAILURE, "cannot read %s: the process that parses it was lost", path);
    if (status != 0)
        exit(EXIT_FAILURE); /* it has said why */
}
