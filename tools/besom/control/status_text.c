/* `besom status` for a terminal: a row for each process, and then what needs saying about them. */
#include "control/status_output.h"

#include "support/support.h"
#include "support/table.h"
#include "support/text.h"
#include "support/units.h"

#include <inttypes.h>
#include <stdlib.h>

static struct label size_of(const struct member *member, const char *key)
{
    return bytes_label((double)member_number(member, key));
}

static struct label time_of(const struct member *member, const char *key)
{
    uint64_t microseconds = member_number(member, key);
    return microseconds ? duration_label((int64_t)microseconds * 1000) : (struct label){ "-" };
}

static struct label count_of(const struct member *member, const char *key)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64, member_number(member, key));
    return label;
}

static void add_row(json_t *table, const struct member *member)
{
    char *name = text_escape(member->name);
    char *title = text_format("%d %s", member->id, name);
    table_add_row(
        table, title, size_of(member, "heap_bytes").text,
        member_number(member, "collections_full") ? size_of(member, "live_bytes").text : "-",
        size_of(member, "reclaimed_bytes").text,
        member_number(member, "limit_bytes") ? size_of(member, "limit_bytes").text : "none",
        count_of(member, "collections_full").text, count_of(member, "collections_young").text,
        count_of(member, "collections_skipped").text, count_of(member, "pause_count").text,
        time_of(member, "pause_max_us").text, time_of(member, "stall_max_us").text, NULL);
    free(title);
    free(name);
}

/* Takes the sentence. Those that it is true of are listed together. */
static void note(json_t *notes, const struct member *member, char *sentence)
{
    const char *others = json_string_value(json_object_get(notes, sentence));
    json_object_set_new(
        notes, sentence,
        json_sprintf("%s%s%d", others ? others : "", others ? ", " : "", member->id));
    free(sentence);
}

static void note_reason(json_t *notes, const struct member *member, const char *what,
                        const char *key)
{
    if (member_text(member, key))
        note(notes, member, text_format("%s: %s", what, member_text(member, key)));
}

static const char *marking_words(const char *way)
{
    static const char *const words[][2] = {
        { "brief", "marks in one pause" },
        { "concurrent", "marks concurrently" },
        { "forked", "marks in a forked twin" },
        { "stopped", "marks with the program stopped, so pauses are long" },
    };
    for (size_t index = 0; way && index < COUNT_OF(words); index++)
        if (strcmp(way, words[index][0]) == 0)
            return words[index][1];
    return "marks in a way that only a later release knows";
}

static void note_condition(json_t *notes, const struct member *member)
{
    note_reason(notes, member, marking_words(member_text(member, "marking")), "marking_reason");
    note_reason(notes, member, "has no page tracking", "untracked_reason");
    note_reason(notes, member, "starts no collections, so memory may grow", "held_reason");
    note_reason(notes, member,
                member_switch(member, "skipping") ? "is skipping collections, so memory may grow"
                                                  : "skipped a collection, and has resumed",
                "skip_reason");
    if (member_switch(member, "over_limit"))
        note(notes, member, text_format("has more live data than its limit allows"));
}

void status_print_text(struct members members, FILE *out)
{
    json_t *table = json_array();
    json_t *notes = json_object();
    table_add_row(table, "", "", "", "", "", "", "", "", "", "longest", "longest", NULL);
    table_add_row(table, "process", "heap", "live", "reclaimed", "limit", "full", "young",
                  "skipped", "pauses", "pause", "stall", NULL);
    for (const struct member *member = members.items; member < members.items + members.count;
         member++) {
        if (member->answer) {
            add_row(table, member);
            note_condition(notes, member);
        } else {
            char *name = text_escape(member->name);
            note(notes, member, text_format("%s is not shown: %s", name, member->failure));
            free(name);
        }
    }
    table_print_narrow(table, out);
    fputc('\n', out);
    const char *sentence;
    json_t *processes;
    json_object_foreach(notes, sentence, processes)
        text_print(out, "  %s: %s\n", json_string_value(processes), sentence);
    json_decref(notes);
    json_decref(table);
}
