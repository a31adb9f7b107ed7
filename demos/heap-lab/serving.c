#include "serving.h"

#include "channel.h"
#include "commands.h"
#include "recording.h"

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_server(long port, int channel)
{
    char own_path[PATH_MAX];
    char path[PATH_MAX + sizeof SERVER_PROGRAM];
    char port_text[sizeof "65535"];
    if (!realpath("/proc/self/exe", own_path))
        err(EXIT_FAILURE, "cannot find " SERVER_PROGRAM);
    snprintf(path, sizeof path, "%s/" SERVER_PROGRAM, dirname(own_path));
    snprintf(port_text, sizeof port_text, "%hu", (unsigned short)port);

    pid_t server = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, SERVER_CHANNEL);
    errno = posix_spawn(&server, path, &actions, NULL, (char *[]){ "heap-lab", port_text, NULL },
                        environ);
    if (errno)
        err(EXIT_FAILURE, "cannot start %s", path);
    posix_spawn_file_actions_destroy(&actions);
    close(channel);
    return server;
}

static void run_and_save(struct line *line, const char *output_path)
{
    const struct recorded_command *end_before = recording_commands().end;
    command_run_for_page(line);
    bool changed = recording_commands().end != end_before;
    const char *failure = output_path && changed ? recording_save(output_path) : NULL;
    if (failure && !line->complaint[0])
        line_complain(line, "that is done, but cannot write %s: %s", output_path, failure);
}

static void answer_requests(FILE *requests, FILE *answers, const char *output_path)
{
    static struct line line;
    while (line_read(&line, requests)) {
        /* The command's frames are built here, and may have gaps that they never write. */
        wipe_stack();
        if (line.text[0] && !line.complaint[0])
            run_and_save(&line, output_path);
        fprintf(answers, "%s%c", line.complaint, '\0');
        recording_write(answers);
        fputc('\0', answers);
        fflush(answers);
    }
}

int serve(long port, const char *output_path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        err(EXIT_FAILURE, "cannot start the server");
    fflush(stdout);
    pid_t server = start_server(port, ends[1]);
    FILE *requests = fdopen(ends[0], "r");
    FILE *answers = fdopen(dup(ends[0]), "w");
    if (!requests || !answers)
        err(EXIT_FAILURE, "cannot talk to the server");
    answer_requests(requests, answers, output_path);
    fclose(requests);
    fclose(answers);

    int status = 0;
    waitpid(server, &status, 0);
    if (WIFSIGNALED(status))
        warnx("the server was ended by signal %d", WTERMSIG(status));
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
