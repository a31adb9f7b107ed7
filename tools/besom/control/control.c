/* `besom control`: gives orders to a running process and its descendants, and waits until they have
 * been carried out. A process answers at once and never waits for us, so we ask again. */
#include "base/control_format.h"
#include "control/members.h"
#include "snapshot/processes.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <stdlib.h>
#include <time.h>

enum { FLAG_ALONE };
enum { POLL_MS = 10, PATIENCE_SECONDS = 300 };

static void require_valid(const char *order)
{
    static struct options unused;
    char *value = strdupa(order);
    const char *key = strsep(&value, "=");
    if (strcmp(order, CONTROL_COLLECT) == 0)
        return;
    if (!control_can_set(key))
        FAIL("'%s' is not an order; use collect, limit=SIZE, growth=PERCENT or reclaim=on|off",
             text_escape(order));
    if (strlen(order) >= CONTROL_REQUEST_BYTES_MOST || strchr(order, '\n'))
        FAIL("an order is one line of under %d bytes", CONTROL_REQUEST_BYTES_MOST);
    if (!options_set(&unused, key, value))
        exit(EXIT_OWN_ERROR);
}

static json_int_t progress_of(const struct member *member, const char *key)
{
    return json_integer_value(json_object_get(member->answer, key));
}

/* NULL once it is carried out; otherwise why not. */
static const char *wait_for(struct member *member, const char *order)
{
    bool collects = strcmp(order, CONTROL_COLLECT) == 0;
    json_int_t number = progress_of(member, "order");
    time_t deadline = time(NULL) + PATIENCE_SECONDS;
    while (member->answer && progress_of(member, collects ? "collected" : "applied") < number) {
        if (progress_of(member, "ordered") < number)
            return "it has executed another program since it took the order";
        if (time(NULL) > deadline)
            return "it has taken the order, and is still at work after five minutes";
        sleep_ms(POLL_MS);
        member_ask(member, CONTROL_STATUS);
    }
    if (!member->answer)
        return member->failure;
    return collects ? json_string_value(json_object_get(member->answer, "failure")) : NULL;
}

static void report_collection(const struct member *member, uint64_t heap_bytes,
                              uint64_t reclaimed_bytes)
{
    text_print(
        stdout, "%d %s: reclaimed %s; the heap went from %s to %s\n", member->id, member->name,
        bytes_label((double)(member_number(member, "reclaimed_bytes") - reclaimed_bytes)).text,
        bytes_label((double)heap_bytes).text,
        bytes_label((double)member_number(member, "heap_bytes")).text);
}

/* One process at a time, so that a server's workers do not all collect at once. */
static bool give(struct member *member, const char *order)
{
    /* By the time that it answers the order, the work may have begun. */
    member_ask(member, CONTROL_STATUS);
    uint64_t heap_bytes = member_number(member, "heap_bytes");
    uint64_t reclaimed_bytes = member_number(member, "reclaimed_bytes");
    if (member->answer)
        member_ask(member, order);
    const char *failure = wait_for(member, order);
    if (failure)
        text_print(stderr, "besom: %d %s: %s failed: %s\n", member->id, member->name, order,
                   failure);
    else if (strcmp(order, CONTROL_COLLECT) == 0)
        report_collection(member, heap_bytes, reclaimed_bytes);
    else
        text_print(stdout, "%d %s: %s\n", member->id, member->name, order);
    fflush(stdout);
    return !failure;
}

static int run(const struct arguments *arguments)
{
    struct words orders = { arguments->files.items + 1, arguments->files.count - 1 };
    pid_t process = process_parse(arguments->files.items[0]);
    for (size_t index = 0; index < orders.count; index++)
        require_valid(orders.items[index]);
    struct members members = members_survey(process, arguments->flags[FLAG_ALONE], false);
    bool has_failed = false;
    for (struct member *member = members.items; member < members.items + members.count; member++) {
        bool is_named = member == members.items && member->answer;
        if (!member->answer)
            text_print(stderr, "besom: %d %s is left out: %s\n", member->id, member->name,
                       member->failure);
        bool obeys = member->answer;
        for (size_t index = 0; obeys && index < orders.count; index++)
            obeys = give(member, orders.items[index]);
        has_failed |= !obeys && (is_named || !member->is_outsider);
    }
    members_free(members);
    return has_failed ? EXIT_OWN_ERROR : EXIT_SUCCESS;
}

const struct subcommand control_subcommand = {
    .name = "control",
    .summary = "make a running process collect, or change its settings",
    .description =
        "Gives orders to a process that has the option listen, and to its descendants, and waits\n"
        "until they have been carried out:\n"
        "  collect          make a full collection, and give back what is free\n"
        "  limit=SIZE       collect more often to stay under this\n"
        "  growth=PERCENT   how far the heap may grow between full collections\n"
        "  reclaim=on|off   whether growth starts collections at all\n",
    .files = "PID collect|KEY=VALUE...",
    .file_count = 2,
    .takes_more = true,
    .flags = { [FLAG_ALONE] = { "alone", NULL, "leave out the descendants", 0 } },
    .run = run,
};
