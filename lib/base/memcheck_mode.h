/* Private to besom-memcheck and the library: the variable that says that a process is to behave as
 * it would under Valgrind. Its value holds any of these letters. */
#ifndef BESOM_BASE_MEMCHECK_MODE_H
#define BESOM_BASE_MEMCHECK_MODE_H

#define MEMCHECK_VARIABLE "BESOM_MEMCHECK"

#define MEMCHECK_FREES_RUNTIME                                                                  \
    "f"                          /* it lists what the C and C++ libraries would free at the end \
                                  */
#define MEMCHECK_STAYS_ALONE "a" /* the programs that it executes run without Besom */

#endif
