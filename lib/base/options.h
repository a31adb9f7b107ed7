/* The settings in BESOM_OPTIONS. The library and the command share this parser. */
#ifndef BESOM_BASE_OPTIONS_H
#define BESOM_BASE_OPTIONS_H

#include "base/compiler.h"

#include <limits.h>

struct options {
    bool ignore_free;
    bool young;
    bool concurrent;
    bool page_tracking;
    bool verify;
    unsigned growth;      /* percent */
    unsigned markers;     /* threads; 0 means one for each usable core */
    size_t limit;         /* bytes; 0 means the cgroup's, SIZE_MAX none */
    size_t stress;        /* bytes between collections; 0 means off */
    char stats[PATH_MAX]; /* empty means none */
    char trace[PATH_MAX];
};

/* This process's settings. Written once, by options_load. */
extern struct options options;

/* Fills `options` from the environment, with one message for each bad entry. Never allocates. */
void options_load(void);

/* The file that this process writes for a path option. False if the name is too long. */
bool options_expand_path(const char *pattern, char path[PATH_MAX]);

#endif
