/* The settings in BESOM_OPTIONS. The library and the command share this parser. */
#ifndef BESOM_BASE_OPTIONS_H
#define BESOM_BASE_OPTIONS_H

#include "base/compiler.h"

#include <limits.h>

#define OPTIONS_VARIABLE "BESOM_OPTIONS"

/* Private to the command and the library: the id of the process that the command started, and the
 * ledger in which an audited process writes its findings. */
#define OPTIONS_FIRST_PROCESS_VARIABLE "BESOM_FIRST_PID"
#define OPTIONS_AUDIT_VARIABLE "BESOM_AUDIT_LOG"

#define OPTIONS_STANDARD_ERROR "/dev/stderr"

struct options {
    bool ignore_free;
    bool young;
    bool concurrent;
    bool page_tracking;
    bool fork_marking;
    bool past_end;
    bool any_tag;
    bool trial;
    bool idle;
    bool verify;
    bool check_heap;
    bool reclaim;
    bool listen;
    unsigned growth;         /* percent */
    unsigned markers;        /* threads; 0 means one for each usable core */
    size_t limit;            /* bytes; 0 means the cgroup's, SIZE_MAX none */
    size_t stress;           /* bytes between collections; 0 means off */
    size_t sample;           /* bytes between recorded stacks, on average; 0 means off */
    unsigned first_process;  /* the id of the process that the command started; 0 without it */
    char stats[PATH_MAX];    /* an absolute pattern for options_expand_path; empty means none */
    char trace[PATH_MAX];    /* the same */
    char log[PATH_MAX];      /* the same */
    char snapshot[PATH_MAX]; /* the same */
    char profile[PATH_MAX];  /* the same */
    char audit[PATH_MAX];    /* where the ledger is; empty means no audit */
};

enum option_type {
    OPTION_SWITCH,
    OPTION_FREE,
    OPTION_PERCENT,
    OPTION_THREADS,
    OPTION_LIMIT,
    OPTION_INTERVAL,
    OPTION_PATH,
    OPTION_LOG, /* a path, or stderr */
};

struct option_key {
    const char *name;
    enum option_type type;
    size_t offset;       /* of its field in struct options */
    const char *meaning; /* for the command's help */
};

enum { OPTION_KEY_COUNT = 23 };
extern const struct option_key option_keys[OPTION_KEY_COUNT];

/* This process's settings. options_load writes them. Later only `limit`, `growth` and `reclaim`
 * change, under LOCK_COLLECTOR. */
extern struct options options;

/* Fills `options` from the environment, with one message for each bad entry. Never allocates. */
void options_load(void);

/* Applies a list of key=value entries. A bad one gets a message, changes nothing, and makes the
 * result false. */
bool options_parse(struct options *settings, const char *text);

/* Applies one entry, like options_parse. The value is taken as it stands; NULL is a missing one. */
bool options_set(struct options *settings, const char *name, const char *value);

/* The file that this process writes for a path option. False if the name is too long. */
bool options_expand_path(const char *pattern, char path[PATH_MAX]);

/* The same for any process. A child is one that the command did not start itself. */
bool options_path_for(const char *pattern, unsigned process, bool is_child, char path[PATH_MAX]);

#endif
