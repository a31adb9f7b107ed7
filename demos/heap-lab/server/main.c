/* The HTTP server that `heap-lab --serve` starts. ../channel.h says why it is a program apart. */
#include "../channel.h"
#include "../line.h"
#include "guard.h"
#include "routes.h"

#include "support/support.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { CONNECTIONS_MOST = 64, IDLE_SECONDS = 30 };

/* A request's body so far. */
struct upload {
    size_t size;
    char bytes[LINE_BYTES_MOST + 1];
};

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply reply)
{
    struct MHD_Response *response = must_have(
        MHD_create_response_from_buffer(strlen(reply.body), reply.body, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "X-Frame-Options", "DENY");
    MHD_add_response_header(response, "Referrer-Policy", "same-origin"); /* it holds the token */
    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result take_piece(struct upload *upload, const char *piece, size_t *size)
{
    if (*size > LINE_BYTES_MOST - upload->size)
        return MHD_NO;
    memcpy(upload->bytes + upload->size, piece, *size);
    upload->size += *size;
    *size = 0;
    return MHD_YES;
}

/* It is called once with the headers, once for each piece of the body, and once more. */
static enum MHD_Result handle_request(void *guard, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *piece, size_t *piece_size, void **state)
{
    (void)version;
    struct upload *upload = *state;
    if (!upload) {
        struct refusal refusal = guard_check(guard, connection);
        if (refusal.status)
            return send_reply(connection, reply_with_text(refusal.status, refusal.reason));
        *state = must_have(calloc(1, sizeof *upload));
        return MHD_YES;
    }
    if (*piece_size)
        return take_piece(upload, piece, piece_size);
    struct request request = { method, path, upload->bytes, upload->size };
    return send_reply(connection, reply_to(request));
}

static void end_request(void *unused, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode why)
{
    (void)unused;
    (void)connection;
    (void)why;
    free(*state);
}

/* Returns the socket. A port of 0 becomes the one that the kernel chose. */
static int listen_on_loopback(unsigned *port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)*port),
                                   .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        err(EXIT_FAILURE, "cannot listen on 127.0.0.1:%u", *port);
    *port = ntohs(address.sin_port);
    return listener;
}

static void wait_for_the_lab_to_end(void)
{
    while (poll(&(struct pollfd){ SERVER_CHANNEL, POLLRDHUP, 0 }, 1, -1) < 0 && errno == EINTR)
        continue;
}

int main(int argc, char **argv)
{
    struct stat channel;
    if (argc != 2 || fstat(SERVER_CHANNEL, &channel) != 0 || !S_ISSOCK(channel.st_mode))
        errx(EXIT_FAILURE, "this is a part of `heap-lab --serve`; run that instead");
    unsigned port = (unsigned)strtoul(argv[1], NULL, 10);
    int listener = listen_on_loopback(&port);
    struct guard guard = guard_new(port);
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, handle_request, &guard,
                         MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED,
                         end_request, NULL, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MOST,
                         MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        errx(EXIT_FAILURE, "cannot start the server");
    printf("http://127.0.0.1:%u/?token=%s\nOpen that address in a browser. Ctrl-C ends the lab.\n",
           port, guard.token);
    fflush(stdout);
    wait_for_the_lab_to_end();
    MHD_stop_daemon(server);
    return EXIT_SUCCESS;
}
