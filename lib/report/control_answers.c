#include "report/control_answers.h"

#include "arch/syscall.h"
#include "base/control_format.h"
#include "base/options.h"
#include "report/condition.h"
#include "report/deputy.h"
#include "report/stats_file.h"

static struct output answer; /* never a file: only its buffer is used */

/* A fork may have caught the parent's listener in the middle of one. */
static void begin_answer(void)
{
    answer.length = 0;
    output_print(&answer, "{\"format\": %d, ", CONTROL_FORMAT);
}

/* It fits a new socket's buffer. A SIGPIPE stays pending on this thread, which blocks it. */
static void send_answer(int connection)
{
    output_print(&answer, "}\n");
    raw_syscall(SYS_write, connection, answer.text, answer.length);
}

void control_refuse(int connection, const char *reason)
{
    begin_answer();
    output_print(&answer, "\"refusal\": ");
    output_print_string(&answer, reason);
    send_answer(connection);
}

static void send_status(int connection, uint32_t order)
{
    static bool has_inquired;
    if (!has_inquired)
        condition_inquire();
    has_inquired = true;
    struct deputy_progress progress = deputy_progress();
    begin_answer();
    output_print(&answer, "\"order\": %u, \"ordered\": %u, \"applied\": %u, \"collected\": %u, ",
                 order, progress.ordered, progress.applied, progress.collected);
    if (progress.failure) {
        output_print(&answer, "\"failure\": ");
        output_print_string(&answer, progress.failure);
        output_print(&answer, ", ");
    }
    output_print(&answer, "\"statistics\": ");
    stats_print(&answer);
    send_answer(connection);
}

/* The number of the order, or 0 if the request is not one. */
static uint32_t pass_on(char *request)
{
    static struct options wanted;
    if (strcmp(request, CONTROL_COLLECT) == 0)
        return deputy_order_collection();
    char *value = request;
    const char *key = strsep(&value, "=");
    if (!value || !control_can_set(key) || !options_set(&wanted, key, value))
        return 0;
    if (strcmp(key, "limit") == 0)
        return deputy_order_limit(wanted.limit);
    return strcmp(key, "growth") == 0 ? deputy_order_growth(wanted.growth)
                                      : deputy_order_reclaim(wanted.reclaim);
}

void control_answer(int connection, char *request)
{
    uint32_t order = 0;
    if (strcmp(request, CONTROL_STATUS) == 0)
        send_status(connection, 0);
    else if (!deputy_is_running())
        control_refuse(connection, "it could not start the thread that takes orders");
    else if ((order = pass_on(request)))
        send_status(connection, order);
    else
        control_refuse(connection, "it does not understand the request");
}
