#include "subcommand.h"

#include "files.h"
#include "support.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long returns. An index is added to the last two. */
enum { CODE_OPERAND = 1, CODE_FLAG = 256, CODE_KEY = 512 };

/* Help, the flags, two spellings of each key, and the terminator. */
enum { MOST_LONG_OPTIONS = 1 + MOST_FLAGS + 2 * OPTION_KEY_COUNT + 1 };

static const char *const value_names[] = {
    [OPTION_SWITCH] = "on|off", [OPTION_FREE] = "honor|ignore", [OPTION_PERCENT] = "PERCENT",
    [OPTION_THREADS] = "COUNT", [OPTION_LIMIT] = "SIZE",        [OPTION_INTERVAL] = "SIZE",
    [OPTION_PATH] = "FILE",
};

static void print_option(const char *name, const char *value, const char *meaning)
{
    printf("  --%s=%-*s %s\n", name, 21 - (int)strlen(name), value, meaning);
}

static void print_help(const struct subcommand *subcommand)
{
    printf("Usage: besom %s [OPTIONS] -- PROGRAM [ARGUMENTS]\n", subcommand->name);
    if (subcommand->files)
        printf("       besom %s [OPTIONS] %s\n", subcommand->name, subcommand->files);
    printf("\n%s", subcommand->description);
    if (subcommand->flags[0].name)
        puts("\nOptions:");
    for (const struct flag *flag = subcommand->flags; flag->name; flag++)
        print_option(flag->name, flag->value, flag->meaning);
    puts("\nThe collector's options, which override " OPTIONS_VARIABLE ":");
    for (const struct option_key *key = option_keys; key < option_keys + OPTION_KEY_COUNT; key++)
        print_option(key->name, value_names[key->type], key->meaning);
}

static void list_long_options(const struct subcommand *subcommand, struct option *next)
{
    static char hyphenated[OPTION_KEY_COUNT][32];
    *next++ = (struct option){ "help", no_argument, NULL, 'h' };
    for (int index = 0; subcommand->flags[index].name; index++)
        *next++ = (struct option){ subcommand->flags[index].name, required_argument, NULL,
                                   CODE_FLAG + index };
    for (int index = 0; index < OPTION_KEY_COUNT; index++) {
        const struct option_key *key = &option_keys[index];
        int takes = key->type == OPTION_SWITCH ? optional_argument : required_argument;
        for (size_t at = 0; key->name[at]; at++)
            hyphenated[index][at] = (char)(key->name[at] == '_' ? '-' : key->name[at]);
        *next++ = (struct option){ key->name, takes, NULL, CODE_KEY + index };
        *next++ = (struct option){ hyphenated[index], takes, NULL, CODE_KEY + index };
    }
}

void arguments_export(const char *key, const char *value)
{
    char *quoted = must_have(calloc(strlen(value) + 1, 2));
    for (char *end = quoted; *value; value++) {
        if (*value == '\'')
            *end++ = '\'';
        *end++ = *value;
    }
    const char *before = getenv(OPTIONS_VARIABLE);
    char *after = text_format("%s%s%s='%s'", before ? before : "", before ? ":" : "", key, quoted);
    setenv(OPTIONS_VARIABLE, after, 1);
    free(after);
    free(quoted);
}

static void take_key(const struct option_key *key, const char *value, struct options *settings)
{
    if (!options_set(settings, key->name, value))
        exit(EXIT_OWN_ERROR);
    if (key->type != OPTION_PATH || !*value)
        arguments_export(key->name, value);
}

/* The parser made each path absolute. Passed on in that form, it names the same place for a child
 * process that starts in another directory. */
static void export_paths(const struct options *settings)
{
    for (const struct option_key *key = option_keys; key < option_keys + OPTION_KEY_COUNT; key++) {
        const char *pattern = (const char *)settings + key->offset;
        char path[PATH_MAX];
        if (key->type != OPTION_PATH || !*pattern)
            continue;
        if (options_expand_path(pattern, path))
            file_require_writable(path);
        arguments_export(key->name, pattern);
    }
}

/* Leaves optind at the program, or at the end. */
static void take_options(const struct subcommand *subcommand, int argc, char **argv,
                         struct arguments *arguments)
{
    struct option long_options[MOST_LONG_OPTIONS] = { 0 };
    list_long_options(subcommand, long_options);
    const char *short_options = subcommand->files ? "-:h" : "+:h";
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        bool took_dashes = code >= CODE_FLAG && strcmp(argv[optind - 1], "--") == 0;
        if (code == ':' || took_dashes) {
            FAIL("%s needs a value", argv[optind - 1 - took_dashes]);
        } else if (code >= CODE_KEY) {
            take_key(&option_keys[code - CODE_KEY], optarg ? optarg : "on", &arguments->options);
        } else if (code >= CODE_FLAG) {
            arguments->flags[code - CODE_FLAG] = optarg;
        } else if (code == CODE_OPERAND) {
            ARRAY_APPEND(&arguments->files, optarg);
        } else if (code == 'h') {
            print_help(subcommand);
            exit(EXIT_SUCCESS);
        } else {
            FAIL("unknown option '%s'; `besom %s --help` lists the options",
                 optopt ? (char[]){ '-', (char)optopt, '\0' } : argv[optind - 1], subcommand->name);
        }
    }
}

void arguments_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments)
{
    const char *inherited = getenv(OPTIONS_VARIABLE);
    if (inherited && !options_parse(&arguments->options, inherited))
        FAIL("correct " OPTIONS_VARIABLE " in the environment");
    take_options(subcommand, argc, argv, arguments);

    if (optind == argc && !arguments->files.count)
        FAIL("name a program to run, as in `besom %s -- ./server`", subcommand->name);
    if (optind < argc && arguments->files.count)
        FAIL("give files such as %s, or a program after --, but not both",
             arguments->files.items[0]);
    if (optind < argc) {
        arguments->program = argv + optind;
        export_paths(&arguments->options);
    }
}
