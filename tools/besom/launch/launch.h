/* Starting a program under Besom. One that cannot start ends the command with 126 or 127. */
#ifndef BESOM_COMMAND_LAUNCH_H
#define BESOM_COMMAND_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

struct outcome {
    pid_t process;
    int status; /* as from waitpid */
};

/* The program replaces the command. */
__attribute__((noreturn)) void launch_in_place(char **program);

/* The program is a child, and gets the signals that are sent to the command. */
struct outcome launch_and_wait(char **program);

/* The same, but the processes that it orphans become the command's children. A program that needs
 * libgc keeps the system's, since what it leaves to that collector is no leak. */
struct outcome launch_for_leaks(char **program);

/* For a caller that does its own waiting. */
struct launch {
    pid_t process;
    sigset_t signals; /* blocked until launch_end, for the caller to wait for */
    sigset_t original_mask;
};

/* The program is a child, and so is each process that it orphans. */
struct launch launch_begin(char **program);

/* Passes a signal on to the program, unless it has had it already or sent it. */
void launch_forward(const struct launch *launch, const siginfo_t *received);
void launch_end(const struct launch *launch);

/* Returns the program's exit status, or dies of the signal that killed it. */
int launch_mirror(struct outcome outcome);

#endif
