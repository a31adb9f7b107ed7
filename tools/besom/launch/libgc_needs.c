#include "launch/libgc_needs.h"

#include "launch/executable.h"
#include "libgc/handover.h"
#include "support/support.h"

#include <argz.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOADER "/lib64/" LD_SO
#define TRACE_VARIABLE "LD_TRACE_LOADED_OBJECTS"

enum { NAMES_SHOWN_MOST = 6 };

/* An argz vector. */
struct words {
    char *bytes;
    size_t size;
};

#define FOR_EACH_WORD(word, words) \
    for (char *word = NULL; ((word) = argz_next((words).bytes, (words).size, word));)

static bool words_contain(struct words words, const char *wanted)
{
    FOR_EACH_WORD(word, words)
    if (strcmp(word, wanted) == 0)
        return true;
    return false;
}

static void words_add(const char *word, void *list)
{
    struct words *words = list;
    if (!words_contain(*words, word) && argz_add(&words->bytes, &words->size, word) != 0)
        FAIL("out of memory");
}

/* Only the loader knows its search rules. Asked for a list, it runs none of the program's code. */
static FILE *start_listing(char *program, pid_t *loader)
{
    int output[2];
    posix_spawn_file_actions_t actions;
    if (pipe2(output, O_CLOEXEC) != 0)
        FAIL_WITH_ERRNO("cannot make a pipe");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    setenv(TRACE_VARIABLE, "1", 1);
    if (posix_spawn(loader, LOADER, &actions, NULL, (char *[]){ LOADER, program, NULL }, environ))
        *loader = 0;
    unsetenv(TRACE_VARIABLE);
    posix_spawn_file_actions_destroy(&actions);
    close(output[1]);
    FILE *listing = fdopen(output[0], "r");
    if (!listing)
        FAIL_WITH_ERRNO("cannot read the loader's list of libraries");
    return listing;
}

struct objects {
    struct words others; /* the program and its libraries, but for libgc */
    char *libgc;         /* its path, which is no file's if the system has none; or NULL */
};

/* "\tNAME => PATH (ADDRESS)", "\tNAME => not found" or "\tPATH (ADDRESS)". */
static void add_listed(char *line, struct objects *objects)
{
    char *address = strrchr(line, '(');
    if (address && address > line)
        address[-1] = '\0';
    const char *name = line + strspn(line, "\t");
    const char *arrow = strstr(name, " => ");
    const char *path = arrow ? arrow + strlen(" => ") : name;
    if (!starts_with(name, LIBGC_SONAME " "))
        words_add(path, &objects->others);
    else if (!objects->libgc)
        objects->libgc = text_format("%s", path);
}

/* $ORIGIN is the folder of the real file. */
static struct objects list_objects(const char *program)
{
    struct objects objects = { 0 };
    char *path = realpath(program, NULL);
    if (!path)
        return objects;
    pid_t loader = 0;
    FILE *listing = start_listing(path, &loader);
    words_add(path, &objects.others);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, listing) > 0;)
        add_listed(line, &objects);
    fclose(listing);
    if (loader)
        waitpid(loader, NULL, 0);
    free(line);
    free(path);
    return objects;
}

static struct words libgc_names_in(const char *path, bool only_defined)
{
    struct words names = { 0 };
    executable_visit_symbols(path, "GC_", only_defined, words_add, &names);
    return names;
}

/* A program defines its own copy of each variable that it uses, so definitions count as uses. */
static struct words find_missing(struct objects objects, const char *layer)
{
    struct words offered = libgc_names_in(objects.libgc, true);
    struct words covered = libgc_names_in(layer, true);
    struct words missing = { 0 };
    FOR_EACH_WORD(path, objects.others)
    {
        struct words used = libgc_names_in(path, false);
        FOR_EACH_WORD(name, used)
        if (words_contain(offered, name) && !words_contain(covered, name))
            words_add(name, &missing);
        free(used.bytes);
    }
    free(covered.bytes);
    free(offered.bytes);
    return missing;
}

static char *summarise(struct words names)
{
    size_t count = argz_count(names.bytes, names.size);
    size_t shown = 0;
    char *text = NULL;
    FOR_EACH_WORD(name, names)
    {
        char *longer = !text ? text_format("%s", name)
                       : shown < NAMES_SHOWN_MOST
                           ? text_format("%s, %s", text, name)
                           : text_format("%s and %zu more", text, count - shown);
        free(text);
        text = longer;
        if (shown++ == NAMES_SHOWN_MOST)
            break;
    }
    return text;
}

struct libgc_needs libgc_needs_of(const char *program, const char *layer)
{
    struct objects objects = list_objects(program);
    struct words missing =
        objects.libgc && layer ? find_missing(objects, layer) : (struct words){ 0 };
    struct libgc_needs needs = { objects.libgc != NULL, summarise(missing) };
    free(missing.bytes);
    free(objects.libgc);
    free(objects.others.bytes);
    return needs;
}
