/* The sentences that sum a leak report up, and say what it does not cover. Every output has them.
 */
#include "leaks/leak_report.h"

#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <stdlib.h>

enum { MOST_NOTES_OF_A_KIND = 10 };

/* Below this, it is the variables that any program has. */
#define NOTABLE_OTHER_BYTES MIB

static void write_subject(const struct leak_report *report, FILE *out)
{
    const struct leak_process *first = &report->processes.items[0];
    size_t others = report->processes.count - 1;
    fprintf(out, "%s (process %u)", first->program, first->record.id);
    if (others)
        fprintf(out, " and %zu other process%s", others, plural(others, "es"));
}

/* Only a run that is clean and was checked in full gets the words "no leaks". */
static void write_leaks(const struct leak_report *report, FILE *out)
{
    if (leak_report_is_clean(report))
        fputs("no leaks in ", out);
    write_subject(report, out);
    if (!leak_report_is_clean(report))
        fprintf(out, " leaked %s",
                report->sites.count ? amount_label(report->leaked).text : "nothing");
}

static void write_unchecked(const struct leak_report *report, FILE *out)
{
    size_t count = report->unchecked.count;
    fprintf(out, "%s%zu %sprocess%s not checked", report->processes.count ? ", but " : "", count,
            report->lacks_first ? "" : "child ", count == 1 ? " was" : "es were");
}

char *leak_report_verdict(const struct leak_report *report)
{
    char *text;
    FILE *out = must_have(open_memstream(&text, &(size_t){ 0 }));
    uint64_t errors = heap_errors_total(&report->heap_errors);
    if (errors)
        fprintf(out, "%lu heap error%s; ", errors, plural(errors, "s"));
    if (report->processes.count)
        write_leaks(report, out);
    if (report->unchecked.count)
        write_unchecked(report, out);
    fputc('.', out);
    fclose(out);
    return must_have(text);
}

static void add_note(json_t *notes, char *sentence)
{
    json_array_append_new(notes, text_json(sentence));
    free(sentence);
}

static char *note_death(const struct leak_process *process)
{
    int number = (int)process->record.signal;
    return number ? text_format("%s (process %u) died of signal %d (%s).", process->program,
                                process->record.id, number, strsignal(number))
                  : NULL;
}

static char *note_other_memory(const struct leak_process *process)
{
    double other = (double)process->other_bytes;
    if (process->other_bytes < NOTABLE_OTHER_BYTES || process->other_bytes <= process->heap_bytes)
        return NULL;
    return text_format("%s of the memory of %s (process %u), %s, did not come from malloc; leaks "
                       "there cannot be seen.",
                       percent_label(other / (other + (double)process->heap_bytes)).text,
                       process->program, process->record.id, bytes_label(other).text);
}

static void note_each(const struct leak_report *report, json_t *notes,
                      char *(*note)(const struct leak_process *process))
{
    size_t count = 0;
    for (size_t index = 0; index < report->processes.count; index++) {
        char *sentence = note(&report->processes.items[index]);
        if (sentence && count++ < MOST_NOTES_OF_A_KIND)
            add_note(notes, sentence);
        else
            free(sentence);
    }
    if (count > MOST_NOTES_OF_A_KIND)
        add_note(notes, text_format("And %zu more like that.", count - MOST_NOTES_OF_A_KIND));
}

static char *note_survival(const struct leak_process *process)
{
    return process->is_running
               ? text_format(
                     "%s (process %u) is still running; the report covers its leaks so far.",
                     process->program, process->record.id)
               : NULL;
}

static char *note_check(const struct leak_process *process)
{
    return process->record.cause == SNAPSHOT_AT_LAST_CHECK
               ? text_format("%s (process %u) called __lsan_do_leak_check; the report covers its "
                             "leaks until then.",
                             process->program, process->record.id)
               : NULL;
}

static char *note_unwinder(const struct leak_process *process)
{
    return process->record.flags & SNAPSHOT_LACKS_LIBUNWIND
               ? text_format("%s (process %u) " LACKED_LIBUNWIND, process->program,
                             process->record.id)
               : NULL;
}

static void note_method(const struct snapshot_process *process, json_t *notes)
{
    if (!(process->flags & SNAPSHOT_RECORDED))
        add_note(notes, text_format("The process recorded no stacks, so sizes are rounded up and "
                                    "some leaks may be hidden. Start it under `besom leaks`, or "
                                    "with the option sample."));
    else if (process->sample)
        add_note(notes,
                 text_format("One stack was recorded for each %s, so sites are estimates; totals "
                             "are not.",
                             bytes_label((double)process->sample).text));
    if (process->flags & SNAPSHOT_CHECKS_WRITES)
        add_note(notes, text_format("Writes past blocks and to freed blocks were checked. Reads "
                                    "are not checked."));
}

json_t *leak_report_notes(const struct leak_report *report)
{
    json_t *notes = json_array();
    note_each(report, notes, note_death);
    note_each(report, notes, note_survival);
    note_each(report, notes, note_check);
    note_each(report, notes, note_other_memory);
    note_each(report, notes, note_unwinder);
    if (report->processes.count)
        note_method(&report->processes.items[0].record, notes);
    return notes;
}
