#include "guard.h"

#include "../line.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct guard guard_new(unsigned port)
{
    struct guard guard = { .port = port };
    unsigned char bytes[TOKEN_BYTES];
    if (getentropy(bytes, sizeof bytes) != 0)
        err(EXIT_FAILURE, "cannot make a token");
    for (size_t index = 0; index < sizeof bytes; index++)
        snprintf(&guard.token[2 * index], sizeof "ff", "%02x", bytes[index]);
    return guard;
}

static bool names_this_server(const struct guard *guard, const char *scheme, const char *text)
{
    static const char *const hosts[] = { "127.0.0.1", "localhost", NULL };
    for (const char *const *host = hosts; *host; host++) {
        char name[sizeof "http://localhost:65535"];
        snprintf(name, sizeof name, "%s%s:%u", scheme, *host, guard->port);
        if (strcasecmp(text, name) == 0)
            return true;
    }
    return false;
}

/* It takes as long wherever they differ. */
static bool is_the_token(const struct guard *guard, const char *text)
{
    if (strlen(text) != strlen(guard->token))
        return false;
    int difference = 0;
    for (size_t index = 0; text[index]; index++)
        difference |= text[index] ^ guard->token[index];
    return difference == 0;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

struct refusal guard_check(const struct guard *guard, struct MHD_Connection *connection)
{
    const char *host = header(connection, MHD_HTTP_HEADER_HOST);
    const char *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
    const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const char *token = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");

    /* Any site can point a name of its own at 127.0.0.1, but the browser then sends that name. */
    if (!host || !names_this_server(guard, "", host))
        return (struct refusal){ MHD_HTTP_FORBIDDEN, "The Host header names another server." };
    if (origin && !names_this_server(guard, "http://", origin))
        return (struct refusal){ MHD_HTTP_FORBIDDEN, "The request comes from another site." };
    if (!token || !is_the_token(guard, token))
        return (struct refusal){ MHD_HTTP_FORBIDDEN, "The token is missing or wrong. Open the "
                                                     "whole address that heap-lab printed." };
    if (header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return (struct refusal){ MHD_HTTP_LENGTH_REQUIRED, "A request must state its length." };
    if (length && strtoull(length, NULL, 10) > LINE_BYTES_MOST)
        return (struct refusal){ MHD_HTTP_CONTENT_TOO_LARGE,
                                 "The request is over the limit of 4096 bytes." };
    return (struct refusal){ 0 };
}
