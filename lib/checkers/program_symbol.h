/* The symbol table in the main program's file, which also has what it does not export. */
#ifndef BESOM_CHECKERS_PROGRAM_SYMBOL_H
#define BESOM_CHECKERS_PROGRAM_SYMBOL_H

#include "base/compiler.h"

/* The address of a function; 0 if there is none, or the file is stripped. */
uintptr_t program_function_named(const char *name);

#endif
