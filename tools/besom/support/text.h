/* Names and paths from the user's program, which may hold any bytes. */
#ifndef BESOM_COMMAND_TEXT_H
#define BESOM_COMMAND_TEXT_H

#include <jansson.h>
#include <stdio.h>

/* Control characters and invalid UTF-8 become \xNN, so the result is safe for a terminal. The
 * caller frees it. */
char *text_escape(const char *text);

/* Like fprintf, with the whole result escaped, but for a newline that ends the format. */
__attribute__((format(printf, 2, 3))) void text_print(FILE *out, const char *format, ...);

/* A JSON string in which invalid UTF-8 has become \xNN; or null for NULL. */
json_t *text_json(const char *text);

/* Like warnx, escaped. The warning is also kept, and every page shows those given before it. */
__attribute__((format(printf, 1, 2))) void text_warn(const char *format, ...);
const json_t *text_warnings(void);

#endif
