#include "profile/profile_absentees.h"

#include "launch/inspect.h"
#include "support/support.h"

#include <stdlib.h>

static bool is_absent(const struct member *member)
{
    return member_is_last(member) && (!member->started || member->blindness);
}

/* What the file says comes first: a right environment would not have helped. */
static char *sentence_for(const struct member *member)
{
    char *obstacle = member->started ? NULL : inspect_obstacle(member->program);
    const char *reason = obstacle ? obstacle : member->started ? member->blindness : member->excuse;
    char *sentence = text_format("%s was not profiled: %s.", member->program,
                                 reason && *reason ? reason : "Besom was never heard from in it");
    free(obstacle);
    return sentence;
}

/* A build may run one static program a thousand times. */
static void note_once(struct profile_report *report, json_t *said, char *sentence)
{
    if (json_object_get(said, sentence)) {
        free(sentence);
        return;
    }
    json_object_set_new_nocheck(said, sentence, json_true());
    profile_report_note(report, sentence);
}

bool profile_note_absentees(struct profile_report *report, struct mailbox *mailbox, pid_t first,
                            const char *program)
{
    struct roster *roster = &mailbox->roster;
    const struct member *last_of_first = roster_settle(roster, first, program);
    json_t *said = must_have(json_object());
    for (size_t index = 0; index < roster->count; index++)
        if (is_absent(roster->items[index]))
            note_once(report, said, sentence_for(roster->items[index]));
    json_decref(said);
    if (mailbox->is_damaged)
        profile_report_note(report,
                            text_format("Something has written over the pipe to the command, so "
                                        "a program may be missing without a word."));
    return !is_absent(last_of_first);
}
