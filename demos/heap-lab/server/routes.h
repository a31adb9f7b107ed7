/* What the server answers. Only one thread may ask, as the lab takes one command at a time. */
#ifndef HEAP_LAB_ROUTES_H
#define HEAP_LAB_ROUTES_H

#include <stddef.h>

struct request {
    const char *method, *path;
    const char *body; /* with a zero byte after its `size` */
    size_t size;
};

struct reply {
    unsigned status;
    const char *type;
    char *body; /* text, for the caller to free */
};

struct reply reply_with_text(unsigned status, const char *sentence);
struct reply reply_to(struct request request);

#endif
