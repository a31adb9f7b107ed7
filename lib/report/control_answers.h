/* The listener's answers to `besom status` and `besom control`. None takes a lock or waits. */
#ifndef BESOM_REPORT_CONTROL_ANSWERS_H
#define BESOM_REPORT_CONTROL_ANSWERS_H

/* The request is one line, without its end. The connection does not block. */
void control_answer(int connection, char *request);
void control_refuse(int connection, const char *reason);

#endif
