/* Who may use the lab. Listening on loopback keeps out other machines, but not this one's other
 * users, nor the other pages in its browser. */
#ifndef HEAP_LAB_GUARD_H
#define HEAP_LAB_GUARD_H

#include <microhttpd.h>

enum { TOKEN_BYTES = 16 };

struct guard {
    unsigned port;
    char token[2 * TOKEN_BYTES + 1];
};

struct refusal {
    unsigned status; /* 0 if the request may go on */
    const char *reason;
};

/* With a new token. */
struct guard guard_new(unsigned port);

/* Looks at the headers alone, so that no refused body is ever read. */
struct refusal guard_check(const struct guard *guard, struct MHD_Connection *connection);

#endif
