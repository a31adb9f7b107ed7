/* From the linker's name for a function or variable to those that people read. */
#ifndef BESOM_COMMAND_READABLE_NAME_H
#define BESOM_COMMAND_READABLE_NAME_H

#include <stdbool.h>

enum { LONGEST_SHORT_NAME = 100 };

/* Whether it has the form of a C++ or Rust symbol. False for NULL. */
bool name_is_mangled(const char *symbol);

/* The name as the source has it, in full. The caller frees it. */
char *name_demangle(const char *symbol);

/* The same in at most LONGEST_SHORT_NAME bytes, with "..." for what is left out. */
char *name_shorten(const char *symbol);

#endif
