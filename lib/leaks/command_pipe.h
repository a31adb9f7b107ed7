/* This process's end of the pipe to `besom leaks` or `besom profile`; see base/leak_pipe.h. Without
 * one each call does nothing. All are async-signal-safe, and keep errno. */
#ifndef BESOM_LEAKS_COMMAND_PIPE_H
#define BESOM_LEAKS_COMMAND_PIPE_H

#include "base/leak_pipe.h"

#include <sys/types.h>

/* At start-up. */
void command_pipe_init(void);
void command_pipe_init_for_profile(void);

/* Whether there is such a command, and the calls that reach it are safe. */
bool command_pipe_is_usable(void);

/* Says that this process has started, unless it has said so. `started` is its snapshots'. */
void command_pipe_introduce(uint64_t started);

/* Around a change after which the pipe may be out of reach. If it is, it stays open. */
void command_pipe_keep(void);
void command_pipe_drop_if_reachable(void);

/* Each takes a clause, such as "it has its own malloc". The second holds for forked children too,
 * so its text must last. */
void command_pipe_excuse(const char *reason);
void command_pipe_admit_blindness(const char *reason);

/* Each returns the announcement's serial. `obstacle` may be NULL. The first is for the caller's own
 * process, which may be the child of a vfork. Call them only if the pipe is usable. */
uint64_t command_pipe_announce_exec(const char *path, const char *obstacle);
uint64_t command_pipe_announce_spawn(const char *path, const char *obstacle);
void command_pipe_note_spawned(uint64_t serial, pid_t child);
void command_pipe_retract(uint64_t serial);

/* To send a snapshot: a serial, a descriptor or a negative error number, any number of parts, and
 * an end, which gives the descriptor back. Sending takes a page of stack. */
uint64_t command_pipe_new_serial(void);
long command_pipe_open(void);
long command_pipe_send_part(int pipe, uint64_t serial, const void *bytes, size_t size);
void command_pipe_end_snapshot(int pipe, uint64_t serial, enum pipe_message_type type);

/* After PIPE_CHECK_END: the answer, or -1 if the command has gone or is out of reach. It takes a
 * page of stack. */
int command_pipe_await_answer(uint64_t serial);

#endif
