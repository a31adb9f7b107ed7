#include "launch/preload.h"

#include "arch/processor.h"
#include "launch/inspect.h"
#include "launch/libgc_needs.h"
#include "libgc/handover.h"
#include "support/support.h"
#include "support/text.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The loader splits its lists at the first three and expands the last, and has no quoting. */
#define SPECIAL_TO_LOADER " :;$"

/* Relative to the command: in the build tree, and in an installed prefix. */
static const char *const library_directories[] = { ".", "../lib", "../lib64",
                                                   ("../lib/" ARCH_MACHINE "-linux-gnu") };

/* Relative to the library, likewise. */
static const char *const layer_directories[] = { "compat", "besom" };

static char *find_library(void)
{
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        FAIL_WITH_ERRNO("cannot find my own path in /proc/self/exe");
    const char *home = dirname(command);
    for (size_t index = 0; index < COUNT_OF(library_directories); index++) {
        char *candidate = text_format("%s/%s/" LIBRARY_SONAME, home, library_directories[index]);
        char *library = realpath(candidate, NULL);
        free(candidate);
        if (library)
            return library;
    }
    FAIL("cannot find " LIBRARY_SONAME " in %s or %s/../lib", home, home);
}

/* Whoever can write to this directory chooses the code that the program loads. */
static void make_own_directory(const char *path)
{
    struct stat status;
    if ((mkdir(path, 0755) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        FAIL_WITH_ERRNO("cannot make %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        FAIL("%s must be a directory that only you can write to", path);
}

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* The link stays, because the program's descendants load it long after the command has gone. */
static char *link_under_plain_name(const char *library)
{
    char *directory = text_format(P_tmpdir "/besom-links-%u", geteuid());
    make_own_directory(directory);
    char *link =
        text_format("%s/%016lx-%s", directory, hash_of(library), strrchr(library, '/') + 1);
    if (symlink(library, link) != 0 && errno != EEXIST)
        FAIL_WITH_ERRNO("cannot make the link %s", link);
    free(directory);
    return link;
}

static void put_first(const char *variable, const char *path)
{
    char *link = strpbrk(path, SPECIAL_TO_LOADER) ? link_under_plain_name(path) : NULL;
    const char *others = getenv(variable);
    char *list = text_format("%s%s%s", link ? link : path, others && *others ? ":" : "",
                             others ? others : "");
    setenv(variable, list, 1);
    free(list);
    free(link);
}

void preload_library(void)
{
    char *library = find_library();
    put_first("LD_PRELOAD", library);
    free(library);
}

/* NULL if it is not installed. */
static char *find_layer(void)
{
    char *library = find_library();
    const char *home = dirname(library);
    char *layer = NULL;
    for (size_t index = 0; !layer && index < COUNT_OF(layer_directories); index++) {
        char *candidate = text_format("%s/%s/" LIBGC_SONAME, home, layer_directories[index]);
        layer = realpath(candidate, NULL);
        free(candidate);
    }
    free(library);
    return layer;
}

/* Being preloaded, the layer answers for libgc's soname whatever search path the program has.
 * Its descendants search for it, so that those which need no libgc load none. */
void preload_libgc_layer(const char *name)
{
    char path[PATH_MAX];
    if (!inspect_resolve(name, path))
        return;
    char *layer = find_layer();
    struct libgc_needs needs = libgc_needs_of(path, layer);
    const char *preload = getenv("LD_PRELOAD");
    if (needs.missing) {
        text_warn("%s keeps the system's libgc, because Besom's lacks %s", name, needs.missing);
    } else if (needs.uses_libgc && !layer) {
        text_warn("%s keeps the system's libgc, because Besom's is not installed", name);
    } else if (needs.uses_libgc) {
        setenv(CHILD_PRELOAD_VARIABLE, preload ? preload : "", 1);
        put_first("LD_PRELOAD", layer);
    }
    if (layer && !needs.missing)
        put_first("LD_LIBRARY_PATH", dirname(layer));
    free(needs.missing);
    free(layer);
}
