#include "support/subcommand.h"

#include "support/files.h"
#include "support/support.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long returns. An index is added to the last two. */
enum { CODE_OPERAND = 1, CODE_FLAG = 256, CODE_KEY = 512 };

/* Help, the flags, two spellings of each key, and the terminator. */
enum { MOST_LONG_OPTIONS = 1 + MOST_FLAGS + 2 * OPTION_KEY_COUNT + 1 };

enum { MEANING_COLUMN = 26 };

static const char *const value_names[] = {
    [OPTION_SWITCH] = "on|off", [OPTION_FREE] = "honor|ignore", [OPTION_PERCENT] = "PERCENT",
    [OPTION_THREADS] = "COUNT", [OPTION_LIMIT] = "SIZE",        [OPTION_INTERVAL] = "SIZE",
    [OPTION_PATH] = "FILE",     [OPTION_LOG] = "FILE|stderr",
};

static void print_option(const struct flag *flag)
{
    int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
    width += printf("--%s%s%s", flag->name, flag->value ? "=" : "", flag->value ? flag->value : "");
    printf("%*s %s\n", width < MEANING_COLUMN ? MEANING_COLUMN - width : 0, "", flag->meaning);
}

static void print_help(const struct subcommand *subcommand)
{
    if (subcommand->file_count)
        printf("Usage: besom %s %s\n", subcommand->name, subcommand->files);
    else
        printf("Usage: besom %s [OPTIONS] -- PROGRAM [ARGUMENTS]\n", subcommand->name);
    if (subcommand->files && !subcommand->file_count)
        printf("       besom %s [OPTIONS] %s\n", subcommand->name, subcommand->files);
    printf("\n%s", subcommand->description);
    if (subcommand->flags[0].name)
        puts("\nOptions:");
    for (const struct flag *flag = subcommand->flags; flag->name; flag++)
        print_option(flag);
    if (subcommand->file_count)
        return;
    puts("\nThe collector's options, which override " OPTIONS_VARIABLE ":");
    for (const struct option_key *key = option_keys; key < option_keys + OPTION_KEY_COUNT; key++)
        print_option(&(struct flag){ key->name, value_names[key->type], key->meaning, 0 });
}

static void list_long_options(const struct subcommand *subcommand, struct option *next)
{
    static char hyphenated[OPTION_KEY_COUNT][32];
    *next++ = (struct option){ "help", no_argument, NULL, 'h' };
    for (int index = 0; subcommand->flags[index].name; index++) {
        const struct flag *flag = &subcommand->flags[index];
        *next++ = (struct option){ flag->name, flag->value ? required_argument : no_argument, NULL,
                                   CODE_FLAG + index };
    }
    for (int index = 0; index < OPTION_KEY_COUNT && !subcommand->file_count; index++) {
        const struct option_key *key = &option_keys[index];
        int takes = key->type == OPTION_SWITCH ? optional_argument : required_argument;
        for (size_t at = 0; key->name[at]; at++)
            hyphenated[index][at] = (char)(key->name[at] == '_' ? '-' : key->name[at]);
        *next++ = (struct option){ key->name, takes, NULL, CODE_KEY + index };
        *next++ = (struct option){ hyphenated[index], takes, NULL, CODE_KEY + index };
    }
}

static void list_short_options(const struct subcommand *subcommand, char *next)
{
    next = stpcpy(next, subcommand->files ? "-:h" : "+:h");
    for (const struct flag *flag = subcommand->flags; flag->name; flag++) {
        if (flag->letter)
            next += sprintf(next, "%c%s", flag->letter, flag->value ? ":" : "");
    }
}

/* A short form gets the code of its long one. */
static int long_code(const struct subcommand *subcommand, int code)
{
    for (int index = 0; subcommand->flags[index].name; index++) {
        if (subcommand->flags[index].letter == code)
            return CODE_FLAG + index;
    }
    return code;
}

const char *arguments_output(const char *value, struct words inputs)
{
    if (!value)
        return NULL;
    const char *path = strcmp(value, "-") == 0 ? STANDARD_OUTPUT : value;
    file_require_writable(path);
    for (size_t index = 0; index < inputs.count; index++)
        file_require_distinct(path, inputs.items[index]);
    return path;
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

/* The directory's name must not be read as a pattern. */
void arguments_export_file(const char *key, const char *directory, const char *name)
{
    char *pattern = must_have(calloc(2 * strlen(directory) + strlen(name) + sizeof "/", 1));
    char *end = pattern;
    for (; *directory; directory++)
        end = mempcpy(end, *directory == '%' ? "%%" : directory, *directory == '%' ? 2 : 1);
    stpcpy(stpcpy(end, "/"), name);
    arguments_export(key, pattern);
    free(pattern);
}

void arguments_export_directory(const char *key, const char *directory)
{
    arguments_export_file(key, directory, "%p");
}

static void export_defaults(const char *defaults)
{
    const char *given = getenv(OPTIONS_VARIABLE);
    char *both = text_format("%s%s%s", defaults, given ? ":" : "", given ? given : "");
    setenv(OPTIONS_VARIABLE, both, 1);
    free(both);
}

static bool is_path(const struct option_key *key)
{
    return key->type == OPTION_PATH || key->type == OPTION_LOG;
}

static void take_key(const struct option_key *key, const char *value, struct options *settings)
{
    if (!options_set(settings, key->name, value))
        exit(EXIT_OWN_ERROR);
    if (!is_path(key) || !*value)
        arguments_export(key->name, value);
}

/* The parser made each path absolute. Passed on in that form, it names the same place for a child
 * process that starts in another directory. */
static void export_paths(const struct options *settings)
{
    for (const struct option_key *key = option_keys; key < option_keys + OPTION_KEY_COUNT; key++) {
        const char *pattern = (const char *)settings + key->offset;
        char path[PATH_MAX];
        if (!is_path(key) || !*pattern)
            continue;
        /* Standard error may be a socket, which cannot be opened. */
        bool is_opened = key->type != OPTION_LOG || strcmp(pattern, OPTIONS_STANDARD_ERROR) != 0;
        if (is_opened && options_expand_path(pattern, path))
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
    char short_options[sizeof "-:h" + 2 * MOST_FLAGS];
    list_short_options(subcommand, short_options);
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        code = long_code(subcommand, code);
        bool took_dashes = code >= CODE_FLAG && strcmp(argv[optind - 1], "--") == 0;
        if (code == ':' || took_dashes) {
            FAIL("%s needs a value", argv[optind - 1 - took_dashes]);
        } else if (code >= CODE_KEY) {
            take_key(&option_keys[code - CODE_KEY], optarg ? optarg : "on", &arguments->options);
        } else if (code >= CODE_FLAG) {
            arguments->flags[code - CODE_FLAG] = optarg ? optarg : "";
            ARRAY_APPEND(&arguments->repeats[code - CODE_FLAG], optarg);
        } else if (code == CODE_OPERAND) {
            ARRAY_APPEND(&arguments->files, optarg);
        } else if (code == 'h') {
            print_help(subcommand);
            exit(EXIT_SUCCESS);
        } else if (optopt >= CODE_FLAG) {
            FAIL("--%s takes no value", subcommand->flags[optopt - CODE_FLAG].name);
        } else {
            FAIL("unknown option '%s'; `besom %s --help` lists the options",
                 optopt ? (char[]){ '-', (char)optopt, '\0' } : argv[optind - 1], subcommand->name);
        }
    }
}

static void take_operands(const struct subcommand *subcommand, int argc, char **argv,
                          struct arguments *arguments)
{
    take_options(subcommand, argc, argv, arguments);
    while (optind < argc)
        ARRAY_APPEND(&arguments->files, argv[optind++]);
    if (arguments->files.count < subcommand->file_count ||
        (arguments->files.count > subcommand->file_count && !subcommand->takes_more))
        FAIL("too %s arguments; the form is `besom %s %s`",
             arguments->files.count < subcommand->file_count ? "few" : "many", subcommand->name,
             subcommand->files);
}

void arguments_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments)
{
    if (subcommand->file_count) {
        take_operands(subcommand, argc, argv, arguments);
        return;
    }
    if (subcommand->defaults)
        export_defaults(subcommand->defaults);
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
