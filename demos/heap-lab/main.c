/* heap-lab: build a small heap by hand, and watch Besom collect it. The manual is docs/heap-lab.md.
 *
 * To read the source, start with blocks.h, then tracing.c and counting.c. */
#include "blocks.h"
#include "commands.h"
#include "loading.h"
#include "recording.h"
#include "serving.h"
#include "tracing.h"

#include <err.h>
#include <getopt.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, PORT_LEAST = 1024, PORT_MOST = 65535 };

/* Each path is NULL if there is none. */
struct arguments {
    const char *recording_path, *script_path, *output_path;
    bool serves;
    long port; /* 0 for any that is free */
};

struct session {
    FILE *input;
    const char *input_name;
    const char *output_path; /* NULL if there is none */
    bool at_prompt;
};

static void print_usage(FILE *stream)
{
    fputs("usage: heap-lab [--serve [--port PORT]] [-o RECORDING] [RECORDING] [SCRIPT]\n"
          "Continues from RECORDING, if given. Takes commands from SCRIPT, or else from standard\n"
          "input. With --serve it prints the address of a page, and takes them from there.\n",
          stream);
}

static _Noreturn void exit_with_usage(void)
{
    print_usage(stderr);
    exit(EXIT_USAGE);
}

static _Noreturn void exit_with_help(void)
{
    print_usage(stdout);
    putchar('\n');
    commands_print_help();
    exit(EXIT_SUCCESS);
}

static long parse_port(const char *text)
{
    static struct line line;
    long port = 0;
    line_set(&line, text);
    if (!(line_take_number(&line, "a port", PORT_LEAST, PORT_MOST, &port) && line_take_end(&line)))
        errx(EXIT_USAGE, "--port: %s", line.complaint);
    return port;
}

static struct arguments parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        { "output", required_argument, NULL, 'o' },
        { "serve", no_argument, NULL, 's' },
        { "port", required_argument, NULL, 'p' },
        { "help", no_argument, NULL, 'h' },
        { NULL, 0, NULL, 0 },
    };
    struct arguments arguments = { 0 };
    for (int option; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;) {
        if (option == 'o')
            arguments.output_path = optarg;
        else if (option == 's')
            arguments.serves = true;
        else if (option == 'p')
            arguments.port = parse_port(optarg);
        else if (option == 'h')
            exit_with_help();
        else
            exit_with_usage();
    }
    return arguments;
}

static struct arguments parse_arguments(int argc, char **argv)
{
    struct arguments arguments = parse_options(argc, argv);
    char **next = argv + optind;
    if (*next && recording_may_be_in(*next))
        arguments.recording_path = *next++;
    if (*next)
        arguments.script_path = *next++;
    if (*next && !arguments.recording_path)
        warnx("expected a recording before the script, but %s is not one", arguments.script_path);
    if (*next || (arguments.port && !arguments.serves))
        exit_with_usage();
    return arguments;
}

static struct session open_session(const struct arguments *arguments)
{
    const char *script = arguments->script_path;
    const char *output_path = arguments->output_path;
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
    if (session->at_prompt)
        puts("Try \"preset eight\", then \"collect young\". \"help\" lists the commands.");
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
    struct arguments arguments = parse_arguments(argc, argv);
    struct session session = open_session(&arguments);
    tracing_init();
    if (arguments.recording_path) {
        load_recording(arguments.recording_path);
        commands_restore();
        wipe_stack();
    }
    if (arguments.script_path || !arguments.serves) {
        run_session(&session);
        if (!save(&session))
            return EXIT_FAILURE;
    }
    return arguments.serves ? serve(arguments.port, arguments.output_path) : EXIT_SUCCESS;
}
