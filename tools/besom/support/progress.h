/* Says on standard error what the command is doing, once the work has taken long enough to wonder.
 */
#ifndef BESOM_COMMAND_PROGRESS_H
#define BESOM_COMMAND_PROGRESS_H

/* A terminal gets one line that each step replaces, and a file a line every few seconds. */
__attribute__((format(printf, 1, 2))) void progress_step(const char *format, ...);

/* Call before printing anything else. */
void progress_end(void);

#endif
