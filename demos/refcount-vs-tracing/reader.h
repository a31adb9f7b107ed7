/* Turns the text of a Lisp program into lists, numbers and symbols. */
#ifndef DEMO_READER_H
#define DEMO_READER_H

#include "object.h"

/* Returns the list of the program's expressions, which the caller releases. */
struct object *read_program(const char *text);

#endif
