#include "settings.h"

#include "support/support.h"

#include <besom.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_CALLERS = 12, MOST_CALLERS = 500 };

static const char help[] =
    "Usage: besom-memcheck [OPTIONS] PROGRAM [ARGUMENTS]\n\n"
    "Stands in for Valgrind's memcheck, as CTest's MEMORYCHECK_COMMAND for example. It reports\n"
    "leaks, bad frees, and writes past blocks or to freed ones. Reads are not checked.\n\n"
    "It honours these options of Valgrind's, and those in VALGRIND_OPTS:\n"
    "  -q  --log-file  --log-fd  --error-exitcode  --suppressions  --gen-suppressions\n"
    "  --leak-check  --leak-resolution  --num-callers  --show-leak-kinds\n"
    "  --errors-for-leak-kinds  --show-reachable  --show-possibly-lost\n"
    "  --trace-children  --child-silent-after-fork  --run-libc-freeres\n";

struct option_text {
    const char *whole, *value;
};

static bool is_called(struct option_text option, const char *name)
{
    return starts_with(option.whole, name) && option.whole[strlen(name)] == '=';
}

/* The place of its value among the choices, which have "|" between them. */
static size_t choice_of(struct option_text option, const char *choices)
{
    size_t place = 0;
    for (const char *choice = choices; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (strncmp(choice, option.value, length) == 0 && !option.value[length])
            return place;
        choice += length + (choice[length] == '|');
    }
    FAIL("%s is not possible here; the value can be %s", option.whole, choices);
}

static bool is_yes(struct option_text option)
{
    return choice_of(option, "no|yes");
}

static int number_of(struct option_text option, int least, int most)
{
    char *end;
    long number = strtol(option.value, &end, 10);
    if (end == option.value || *end || number < least || number > most)
        FAIL("%s needs a number from %d to %d", option.whole, least, most);
    return (int)number;
}

static unsigned kinds_of(struct option_text option)
{
    unsigned kinds;
    char *list = must_have(strdup(option.value));
    if (!*list || leak_kinds_parse(list, &kinds))
        FAIL("%s needs all, none, or some of definite,indirect,possible,reachable", option.whole);
    free(list);
    return kinds;
}

static unsigned with_kinds(unsigned kinds, unsigned changed, bool is_on)
{
    return is_on ? kinds | changed : kinds & ~changed;
}

static size_t frames_compared(struct option_text option)
{
    size_t level = choice_of(option, "low|med|high");
    return level == 0 ? 2 : level == 1 ? 4 : MOST_CALLERS;
}

static bool take_leak_option(struct settings *settings, struct option_text option)
{
    unsigned *shown = &settings->shown_kinds;
    if (is_called(option, "--leak-check"))
        settings->leak_check =
            (enum leak_check)size_min(choice_of(option, "no|summary|yes|full"), LEAK_CHECK_FULL);
    else if (is_called(option, "--show-leak-kinds"))
        *shown = kinds_of(option);
    else if (is_called(option, "--errors-for-leak-kinds"))
        settings->error_kinds = kinds_of(option);
    else if (is_called(option, "--show-reachable"))
        *shown = is_yes(option) ? LEAK_ANY : *shown & ~(unsigned)LEAK_REACHABLE;
    else if (is_called(option, "--show-possibly-lost"))
        *shown = with_kinds(*shown, LEAK_POSSIBLE, is_yes(option));
    else if (is_called(option, "--leak-resolution"))
        settings->resolution = frames_compared(option);
    else if (is_called(option, "--num-callers"))
        settings->callers = (size_t)number_of(option, 1, MOST_CALLERS);
    else if (is_called(option, "--suppressions"))
        suppressions_read(&settings->suppressions, option.value);
    else if (is_called(option, "--gen-suppressions"))
        settings->writes_suppressions = choice_of(option, "no|yes|all");
    else if (is_called(option, "--run-libc-freeres"))
        settings->frees_runtime = is_yes(option);
    else
        return false;
    return true;
}

/* To pass over another tool or --xml would leave the user with an empty report. */
static bool take_run_option(struct settings *settings, struct option_text option)
{
    if (is_called(option, "--tool")) {
        choice_of(option, "memcheck");
    } else if (is_called(option, "--xml")) {
        choice_of(option, "no");
    } else if (is_called(option, "--log-file")) {
        settings->log_pattern = option.value;
    } else if (is_called(option, "--log-fd")) {
        settings->log_descriptor = number_of(option, 0, INT_MAX);
        settings->log_pattern = NULL;
    } else if (is_called(option, "--error-exitcode")) {
        settings->error_status = number_of(option, 0, UINT8_MAX);
    } else if (is_called(option, "--trace-children")) {
        settings->traces_children = is_yes(option);
    } else if (is_called(option, "--child-silent-after-fork")) {
        settings->silences_forks = is_yes(option);
    } else {
        return false;
    }
    return true;
}

static bool is_either(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static void take_option(struct settings *settings, const char *word)
{
    const char *sign = strchrnul(word, '=');
    struct option_text option = { word, sign + (*sign == '=') };
    if (is_either(word, "-h", "--help") || strcmp(word, "--version") == 0) {
        fputs(strcmp(word, "--version") ? help : "besom-memcheck " BESOM_VERSION "\n", stdout);
        exit(EXIT_SUCCESS);
    }
    if (is_either(word, "-q", "--quiet"))
        settings->is_quiet = true;
    else if (is_either(word, "-v", "--verbose"))
        settings->is_quiet = false;
    else if (!take_leak_option(settings, option) && !take_run_option(settings, option))
        ARRAY_APPEND(&settings->ignored, word);
}

struct settings settings_read(char **argv)
{
    static char *inherited; /* the settings point into it */
    struct settings settings = { .leak_check = LEAK_CHECK_SUMMARY,
                                 .shown_kinds = LEAK_DEFINITE | LEAK_POSSIBLE,
                                 .error_kinds = LEAK_DEFINITE | LEAK_POSSIBLE,
                                 .callers = DEFAULT_CALLERS,
                                 .resolution = MOST_CALLERS,
                                 .log_descriptor = STDERR_FILENO,
                                 .frees_runtime = true };
    const char *variable = getenv("VALGRIND_OPTS");
    inherited = must_have(strdup(variable ? variable : ""));
    for (char *word, *rest = inherited; (word = strtok_r(rest, " \t\r\n", &rest));)
        take_option(&settings, word);
    for (argv++; starts_with(*argv, "-") && strcmp(*argv, "--") != 0; argv++)
        take_option(&settings, *argv);
    settings.program = argv + starts_with(*argv, "--");
    if (!*settings.program)
        FAIL("name a program to run, as in `besom-memcheck --leak-check=full ./server`");
    return settings;
}

/* Takes what follows a "%", and returns its length. */
static size_t write_field(FILE *out, const char *field, uint32_t process)
{
    if (*field == 'p' || *field == '%') {
        fprintf(out, *field == 'p' ? "%u" : "%%", process);
        return 1;
    }
    size_t length = strcspn(field, "}");
    if (!starts_with(field, "q{") || !field[length])
        FAIL("--log-file can have only %%p, %%q{VARIABLE} and %%%% in its name");
    char *name = must_have(strndup(field + strlen("q{"), length - strlen("q{")));
    const char *value = getenv(name);
    if (!value)
        FAIL("--log-file needs the variable %s, which is not set", name);
    fputs(value, out);
    free(name);
    return length + 1;
}

char *settings_log_path(const struct settings *settings, uint32_t process)
{
    char *path;
    size_t size;
    FILE *out = must_have(open_memstream(&path, &size));
    for (const char *at = settings->log_pattern; *at; at++) {
        if (*at == '%')
            at += write_field(out, at + 1, process);
        else
            fputc(*at, out);
    }
    fclose(out);
    return must_have(path);
}
