#include "commands.h"

#include "blocks.h"
#include "counting.h"
#include "narration.h"
#include "presets.h"
#include "recording.h"
#include "restoring.h"
#include "tracing.h"

static struct {
    long threshold; /* in blocks; 0 for never */
    enum collection_kind kind;
} automatic;

static void collect(enum collection_kind kind, bool is_automatic)
{
    int before = blocks_count();
    record((struct step){ .type = STEP_COLLECT, .kind = kind, .automatic = is_automatic });
    if (kind == COLLECT_COUNTS)
        counting_collect();
    else
        tracing_collect(kind == COLLECT_YOUNG);
    int kept = blocks_count();
    record((struct step){ .type = STEP_DONE, .kept = kept, .freed = before - kept });
}

/* An automatic collection comes first, as in any allocator: nothing points to the new blocks yet.
 */
static bool allocate(struct line *line, long count)
{
    if (automatic.threshold && blocks_count() + count > automatic.threshold)
        collect(automatic.kind, true);
    if (blocks_count() + count > BLOCKS_MOST)
        return line_complain(line, "expected at most %d blocks at once, but this would make %ld",
                             BLOCKS_MOST, blocks_count() + count);
    if (blocks_fresh_id() + count > IDS_MOST)
        return line_complain(line, "expected at most %d allocations; \"clear\" starts again",
                             IDS_MOST);
    for (; count > 0; count--) {
        int id = blocks_fresh_id();
        block_allocate(id);
        block_announce(id);
    }
    return true;
}

static bool take_block(struct line *line, int *id)
{
    long number = 0;
    if (!line_take_number(line, "a block's id", 0, IDS_MOST - 1, &number))
        return false;
    *id = (int)number;
    return block_exists(*id) || line_expected(line, "the id of a block that is allocated");
}

/* These two leave their result alone at the end of the line. */
static bool take_optional_count(struct line *line, long least, long most, long *count)
{
    return !line_has_more(line) || line_take_number(line, "a number of blocks", least, most, count);
}

static bool take_optional_kind(struct line *line, enum collection_kind *kind)
{
    for (enum collection_kind each = 0; collection_names[each]; each++) {
        if (line_accept(line, collection_names[each])) {
            *kind = each;
            return true;
        }
    }
    line_take_word(line);
    return line->word_length == 0 || line_expected(line, "full, young or counts");
}

static bool run_new(struct line *line)
{
    long count = 1;
    return take_optional_count(line, 1, BLOCKS_MOST, &count) && line_take_end(line) &&
           allocate(line, count);
}

static bool run_cycle(struct line *line)
{
    long length = 2;
    if (!(take_optional_count(line, 1, BLOCKS_MOST, &length) && line_take_end(line) &&
          allocate(line, length)))
        return false;
    int last = blocks_fresh_id() - 1;
    int first = last + 1 - (int)length;
    for (int id = first; id < last; id++)
        block_link(id, id + 1);
    block_link(last, first);
    return true;
}

static bool run_link(struct line *line)
{
    int from = 0;
    int to = 0;
    if (!(take_block(line, &from) && take_block(line, &to) && line_take_end(line)))
        return false;
    if (block_refers_to(from, to))
        return line_complain(line, "expected a new reference, but %d -> %d exists", from, to);
    if (block_is_full(from))
        return line_complain(line, "expected at most %d references from one block",
                             REFERENCES_MOST);
    block_link(from, to);
    return true;
}

static bool run_unlink(struct line *line)
{
    int from = 0;
    int to = 0;
    if (!(take_block(line, &from) && take_block(line, &to) && line_take_end(line)))
        return false;
    if (!block_refers_to(from, to))
        return line_complain(line, "expected a reference, but there is no %d -> %d", from, to);
    block_unlink(from, to);
    return true;
}

static bool change_root(struct line *line, bool is_root)
{
    int id = 0;
    if (!take_block(line, &id))
        return false;
    if (block_is_root(id) == is_root)
        return line_expected(line, is_root ? "a block that is not yet a root" : "a root");
    if (!line_take_end(line))
        return false;
    block_set_root(id, is_root);
    return true;
}

static bool run_root(struct line *line)
{
    return change_root(line, true);
}

static bool run_unroot(struct line *line)
{
    return change_root(line, false);
}

static bool run_collect(struct line *line)
{
    enum collection_kind kind = COLLECT_FULL;
    if (!(take_optional_kind(line, &kind) && line_take_end(line)))
        return false;
    collect(kind, false);
    return true;
}

static bool run_auto(struct line *line)
{
    long threshold = 0;
    enum collection_kind kind = COLLECT_FULL;
    bool understood =
        line_accept(line, "off") ||
        (line_take_number(line, "off, or a number of blocks", 1, BLOCKS_MOST, &threshold) &&
         take_optional_kind(line, &kind));
    if (!(understood && line_take_end(line)))
        return false;
    automatic.threshold = threshold;
    automatic.kind = kind;
    return true;
}

static void narrate_auto(void)
{
    if (automatic.threshold)
        printf("\"collect %s\" will run before any allocation that passes %ld block%s\n",
               collection_names[automatic.kind], automatic.threshold,
               automatic.threshold == 1 ? "" : "s");
    else
        puts("automatic collection is off");
}

void commands_restore(void)
{
    static struct line line;
    restore_heap();
    automatic.threshold = 0;
    struct recorded_commands all = recording_commands();
    for (const struct recorded_command *command = all.first; command < all.end; command++) {
        line_set(&line, command->text);
        if (line_accept(&line, "auto"))
            run_auto(&line);
    }
}

static bool run_undo(struct line *line)
{
    if (!line_take_end(line))
        return false;
    if (recording_commands().first == recording_commands().end)
        return line_complain(line, "there is nothing to undo");
    recording_drop_last_command();
    commands_restore();
    return true;
}

/* For a command that has no more words. */
static bool finish_with(struct line *line, void (*action)(void))
{
    if (!line_take_end(line))
        return false;
    action();
    return true;
}

static bool run_seeded_preset(struct line *line, long least, long most,
                              void (*build)(uint32_t seed, int count))
{
    long seed = 0;
    long count = 0;
    if (!(line_take_number(line, "a seed", 0, UINT32_MAX, &seed) &&
          take_optional_count(line, least, most, &count) && line_take_end(line)))
        return false;
    build((uint32_t)seed, (int)count);
    return true;
}

static bool run_preset(struct line *line)
{
    if (line_accept(line, "eight"))
        return finish_with(line, preset_eight);
    if (line_accept(line, "four"))
        return finish_with(line, preset_four);
    if (line_accept(line, "random"))
        return run_seeded_preset(line, RANDOM_BLOCKS_LEAST, RANDOM_BLOCKS_MOST, preset_random);
    if (line_accept(line, "teaching"))
        return run_seeded_preset(line, 1, BLOCKS_MOST, preset_teaching);
    line_take_word(line);
    return line_expected(line, "eight, four, random or teaching");
}

static bool run_clear(struct line *line)
{
    return finish_with(line, blocks_clear);
}

static bool run_save(struct line *line)
{
    const char *path = line_take_rest(line);
    if (!*path)
        return line_expected(line, "a file's name");
    const char *failure = recording_save(path);
    if (failure)
        return line_complain(line, "cannot write %s: %s", path, failure);
    printf("saved %s\n", path);
    return true;
}

static bool run_help(struct line *line)
{
    return finish_with(line, commands_print_help);
}

enum effect {
    TAKES_STEPS, /* it is recorded if it took any, even if it then failed */
    SETS,        /* it is recorded with no steps, so that the setting can be restored */
    TAKES_BACK,
    AT_TERMINAL, /* it prints or writes a file, which a page must not ask for */
};

static const struct command {
    const char *name, *arguments, *purpose;
    bool (*run)(struct line *line);
    enum effect effect;
    void (*narrate)(void); /* in place of its steps, if it succeeds */
} commands[] = {
    { "new", "[COUNT]", "allocate young blocks", run_new, TAKES_STEPS, NULL },
    { "link", "FROM TO", "add a reference", run_link, TAKES_STEPS, NULL },
    { "unlink", "FROM TO", "drop a reference", run_unlink, TAKES_STEPS, NULL },
    { "root", "BLOCK", "set a root", run_root, TAKES_STEPS, NULL },
    { "unroot", "BLOCK", "drop a root", run_unroot, TAKES_STEPS, NULL },
    { "cycle", "[LENGTH]", "allocate an unreachable ring", run_cycle, TAKES_STEPS, NULL },
    { "collect", "[full|young|counts]", "collect now", run_collect, TAKES_STEPS, NULL },
    { "auto", "BLOCKS [full|young|counts] | off", "collect whenever the heap would pass BLOCKS",
      run_auto, SETS, narrate_auto },
    { "preset", "eight | four | random|teaching SEED [BLOCKS]",
      "start again with a ready-made heap", run_preset, TAKES_STEPS, narrate_heap },
    { "clear", "", "start again with no blocks", run_clear, TAKES_STEPS, narrate_heap },
    { "undo", "", "take back the last command", run_undo, TAKES_BACK, narrate_heap },
    { "show", "", "list the blocks", line_take_end, AT_TERMINAL, narrate_heap },
    { "save", "FILE", "write the recording, for besom view", run_save, AT_TERMINAL, NULL },
    { "help", "", "list the commands", run_help, AT_TERMINAL, NULL },
    { .name = NULL },
};

void commands_print_help(void)
{
    for (const struct command *command = commands; command->name; command++)
        printf("%-7s %-45s %s\n", command->name, command->arguments, command->purpose);
    printf("%-53s %s\n", "quit", "leave");
}

static const struct command *take_command(struct line *line)
{
    for (const struct command *command = commands; command->name; command++)
        if (line_accept(line, command->name))
            return command;
    line_take_word(line);
    line_expected(line, "a command (\"help\" lists them)");
    return NULL;
}

/* Returns the steps that it took. */
static struct steps carry_out(const struct command *command, struct line *line)
{
    if ((command->effect == TAKES_STEPS || command->effect == SETS) && recording_is_full()) {
        line_complain(line, "expected no more than %d commands or %d steps: the recording is full",
                      COMMANDS_MOST, STEPS_MOST);
        return recording_loose_steps();
    }
    bool succeeded = command->run(line);
    struct steps steps = recording_loose_steps();
    line_squeeze(line);
    if (steps.first < steps.end || (succeeded && command->effect == SETS))
        recording_end_command(line->text);
    return steps;
}

void command_run(struct line *line)
{
    const struct command *command = take_command(line);
    if (!command)
        return;
    struct steps steps = carry_out(command, line);
    if (command->narrate && !line->complaint[0])
        command->narrate();
    else
        narrate_steps(steps);
}

void command_run_for_page(struct line *line)
{
    const struct command *command = take_command(line);
    if (command && command->effect == AT_TERMINAL)
        line_complain(line, "\"%s\" works only in a terminal", command->name);
    else if (command)
        carry_out(command, line);
}
