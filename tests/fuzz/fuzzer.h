/* Each NAME_fuzzer.c defines fuzz_file. The command may refuse an input with a message, but must
 * not crash, hang or trip a sanitizer. */
#ifndef TESTS_FUZZER_H
#define TESTS_FUZZER_H

#include <stdbool.h>
#include <stdlib.h>

/* The file holds the input. FAIL returns to the fuzzer. */
void fuzz_file(const char *path);

/* While this is false, FAIL is a fault. */
extern bool may_refuse;

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

#endif
