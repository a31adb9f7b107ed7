/* heap-lab: build a small heap by hand, and watch Besom collect it. The manual is docs/heap-lab.md.
 *
 * To read the source, start with blocks.h, then tracing.c and counting.c. */
#include "blocks.h"
#include "commands.h"
#include "recording.h"
#include "tracing.h"

#include <err.h>
#include <getopt.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

struct session {
    FILE *input;
    const char *input_name;
    const char *output_path; /* NULL if there is none */
    bool at_prompt;
};

static void print_usage(FILE *stream)
{
    fputs("usage: heap-lab [-o RECORDING] [SCRIPT]\n"
          "Takes commands from SCRIPT, or else from standard input.\n",
          stream);
}

static const char *parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        { "output", required_argument, NULL, 'o' },
        { "help", no_argument, NULL, 'h' },
        { NULL, 0, NULL, 0 },
    };
    const char *output_path = NULL;
    int option = 0;
    while ((option = getopt_long(argc, argv, "o:h", options, NULL)) == 'o')
        output_path = optarg;
    if (option == 'h') {
        print_usage(stdout);
        putchar('\n');
        commands_print_help();
        exit(EXIT_SUCCESS);
    }
    if (option != -1 || argc > optind + 1) {
        print_usage(stderr);
        exit(EXIT_USAGE);
    }
    return output_path;
}

static struct session open_session(int argc, char **argv)
{
    const char *output_path = parse_options(argc, argv);
    const char *script = argv[optind];
    if (!script || strcmp(script, "-") == 0)
        return (struct session){ stdin, "standard input", output_path, isatty(STDIN_FILENO) };
    FILE *input = fopen(script, "r");
    if (!input)
        err(EXIT_FAILURE, "cannot read %s", script);
    return (struct session){ input, script, output_path, false };
}

static bool save(const struct session *session)
{
    const char *failure = session->output_path ? recording_save(session->output_path) : NULL;
    if (failure)
        warnx("cannot write %s: %s", session->output_path, failure);
    return !failure;
}

/* A script's commands are echoed, so that its output reads like a session at the prompt. */
static bool next_line(const struct session *session, struct line *line)
{
    if (session->at_prompt)
        fputs("> ", stdout);
    fflush(stdout);
    if (!line_read(line, session->input))
        return false;
    if (!session->at_prompt && line->text[0] && !line->complaint[0])
        printf("> %s\n", line->text);
    return true;
}

/* A script stops at a bad command. The prompt goes on, without the rest of that line. */
static void report_complaint(const struct session *session, const struct line *line)
{
    fflush(stdout);
    if (!session->at_prompt)
        errx(EXIT_FAILURE, "%s, line %d: %s", session->input_name, line->number, line->complaint);
    fprintf(stderr, "line %d: %s\n", line->number, line->complaint);
    __fpurge(session->input);
}

static void run_session(const struct session *session)
{
    static struct line line;
    while (next_line(session, &line) && strcasecmp(line.text, "quit") != 0) {
        if (line.text[0] && !line.complaint[0])
            command_run(&line);
        if (line.complaint[0])
            report_complaint(session, &line);
        else if (session->at_prompt)
            save(session); /* so that Ctrl-C loses nothing */
        /* The next command's frames are built here, and may have gaps that they never write. */
        wipe_stack();
    }
    if (ferror(session->input))
        err(EXIT_FAILURE, "cannot read %s", session->input_name);
}

int main(int argc, char **argv)
{
    struct session session = open_session(argc, argv);
    tracing_init();
    if (session.at_prompt)
        puts("Try \"preset eight\", then \"collect young\". \"help\" lists the commands.");
    run_session(&session);
    return save(&session) ? EXIT_SUCCESS : EXIT_FAILURE;
}
