/* The `log` option: a line on what is in effect, and one for each change. LOCK_COLLECTOR guards it.
 */
#ifndef BESOM_REPORT_LOG_H
#define BESOM_REPORT_LOG_H

void log_open(void);

/* Each turn at the collector ends with this. */
void log_changes(void);

/* A child goes on in its parent's file, which it may no longer be able to open, unless the name has
 * its process id. */
void log_reset_after_fork(void);

#endif
