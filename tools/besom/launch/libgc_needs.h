/* What a program and the libraries that it loads at start-up need of libgc. */
#ifndef BESOM_COMMAND_LIBGC_NEEDS_H
#define BESOM_COMMAND_LIBGC_NEEDS_H

#include <stdbool.h>

struct libgc_needs {
    bool uses_libgc;
    char *missing; /* names that the layer lacks, as text for the caller to free; or NULL */
};

/* `layer` is the path of Besom's libgc, or NULL to ask only whether libgc is used. */
struct libgc_needs libgc_needs_of(const char *program, const char *layer);

#endif
