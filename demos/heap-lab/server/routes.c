#include "routes.h"

#include "../channel.h"

#include "page/page.h"
#include "support/support.h"
#include "support/text.h"
#include "view/recording_scripts.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#define HTML "text/html; charset=utf-8"

VIEWER_FILE(live_script, PLAYER_SCRIPTS ", editor.js, live.js");
VIEWER_FILE(stand_alone_script, PLAYER_SCRIPTS ", recording.js");

/* The caller frees it. With the lab gone, there is nothing left to serve. */
static char *receive_text(void)
{
    _Static_assert(SERVER_CHANNEL == STDIN_FILENO, "the answers are read from stdin");
    char *text = NULL;
    size_t room = 0;
    if (getdelim(&text, &room, '\0', stdin) < 0 || feof(stdin))
        _exit(EXIT_FAILURE);
    return text;
}

/* The recording after the command, and under "complaint" whatever was wrong with that. */
static json_t *ask_lab(const char *command)
{
    dprintf(SERVER_CHANNEL, "%s\n", command);
    char *complaint = receive_text();
    char *recording = receive_text();
    json_t *answer = must_have(json_loads(recording, 0, NULL));
    if (*complaint)
        json_object_set_new(answer, "complaint", text_json(complaint));
    free(complaint);
    free(recording);
    return answer;
}

struct reply reply_with_text(unsigned status, const char *sentence)
{
    return (struct reply){ status, "text/plain; charset=utf-8", text_format("%s\n", sentence) };
}

static struct reply reply_with_page(void (*print)(FILE *, const char *, json_t *),
                                    const char *script)
{
    struct reply reply = { .status = MHD_HTTP_OK, .type = HTML };
    size_t size = 0;
    FILE *page = must_have(open_memstream(&reply.body, &size));
    json_t *data = ask_lab("");
    json_object_set_new(data, "name", json_string("heap-lab.json"));
    print(page, script, data);
    json_decref(data);
    fclose(page);
    must_have(reply.body);
    return reply;
}

static struct reply get_live_page(struct request request)
{
    (void)request;
    return reply_with_page(page_print_served, live_script);
}

static struct reply get_stand_alone_page(struct request request)
{
    (void)request;
    return reply_with_page(page_print, stand_alone_script);
}

/* The lab answers each line that it is sent, so a second would put the two out of step. */
static struct reply post_command(struct request request)
{
    size_t length = strcspn(request.body, "\r\n");
    if (length + strspn(request.body + length, "\r\n") != request.size)
        return reply_with_text(MHD_HTTP_BAD_REQUEST, "A command is one line of text.");
    json_t *answer = ask_lab(strndupa(request.body, length));
    char *body = must_have(json_dumps(answer, JSON_COMPACT));
    json_decref(answer);
    return (struct reply){ MHD_HTTP_OK, "application/json", body };
}

static const struct route {
    const char *method, *path;
    struct reply (*reply)(struct request request);
} routes[] = {
    { MHD_HTTP_METHOD_GET, "/", get_live_page },
    { MHD_HTTP_METHOD_GET, "/page", get_stand_alone_page },
    { MHD_HTTP_METHOD_POST, "/command", post_command },
};

struct reply reply_to(struct request request)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (strcmp(request.method, route->method) == 0 && strcmp(request.path, route->path) == 0)
            return route->reply(request);
    return reply_with_text(MHD_HTTP_NOT_FOUND, "The lab has no such page.");
}
