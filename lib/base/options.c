#include "base/options.h"

#include "arch/syscall.h"
#include "base/message.h"
#include "base/quantity.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ":, \t\r\n"
#define FIELD(name) offsetof(struct options, name)

enum { MOST_PERCENT = 100000, MOST_THREADS = 256, NAME_BYTES = 64 };

struct options options;

const struct option_key option_keys[OPTION_KEY_COUNT] = {
    { "free", OPTION_FREE, FIELD(ignore_free), "ignore leaves all reclaiming to the collector" },
    { "growth", OPTION_PERCENT, FIELD(growth), "growth that starts a full collection (100)" },
    { "limit", OPTION_LIMIT, FIELD(limit), "collect harder near this size (the cgroup's)" },
    { "young", OPTION_SWITCH, FIELD(young), "young-only collections (on)" },
    { "concurrent", OPTION_SWITCH, FIELD(concurrent), "mark while the program runs (on)" },
    { "page_tracking", OPTION_SWITCH, FIELD(page_tracking),
      "ask the kernel for written pages (on)" },
    { "fork_marking", OPTION_SWITCH, FIELD(fork_marking), "otherwise mark in a forked copy (on)" },
    { "past_end", OPTION_SWITCH, FIELD(past_end), "a pointer past a block's end keeps it (on)" },
    { "any_tag", OPTION_SWITCH, FIELD(any_tag), "any tag counts deep in a large block (off)" },
    { "trial", OPTION_SWITCH, FIELD(trial), "fork once to try out a seccomp filter (on)" },
    { "idle", OPTION_SWITCH, FIELD(idle), "give memory back when the program is quiet (on)" },
    { "markers", OPTION_THREADS, FIELD(markers), "marking threads (one for each usable core)" },
    { "stress", OPTION_INTERVAL, FIELD(stress), "collect this often, and poison garbage (off)" },
    { "verify", OPTION_SWITCH, FIELD(verify), "check each mark against a full one (off)" },
    { "stats", OPTION_PATH, FIELD(stats), "write JSON statistics at exit" },
    { "trace", OPTION_PATH, FIELD(trace), "write a Trace Event file as the program runs" },
    { "log", OPTION_LOG, FIELD(log), "log what is in effect, and each change in that" },
    { "snapshot", OPTION_PATH, FIELD(snapshot), "record stacks, and write a snapshot at the end" },
    { "profile", OPTION_PATH, FIELD(profile), "keep a heap profile up to date in this file" },
    { "sample", OPTION_INTERVAL, FIELD(sample), "record one stack for so many bytes (off)" },
    { "check_heap", OPTION_SWITCH, FIELD(check_heap),
      "find writes past or to freed blocks; not reads (off)" },
    { "reclaim", OPTION_SWITCH, FIELD(reclaim), "reclaim leaks (on; off under leaks and profile)" },
    { "listen", OPTION_SWITCH, FIELD(listen),
      "answer status, control, snapshot (off; on under leaks)" },
};

static const char *const allowed_values[] = {
    [OPTION_SWITCH] = "on or off",
    [OPTION_FREE] = "honor or ignore",
    [OPTION_PERCENT] = "a whole percentage from 1 to 100000",
    [OPTION_THREADS] = "a whole number from 1 to 256",
    [OPTION_LIMIT] = "a size such as 512M, or off",
    [OPTION_INTERVAL] = "a size such as 16M, or off",
    [OPTION_PATH] = "a file name whose full path is under 4096 bytes",
    [OPTION_LOG] = "stderr, or a file name whose full path is under 4096 bytes",
};

/* A string under construction. Its length counts what did not fit, too. */
struct text {
    char *bytes;
    size_t capacity, length;
};

static void text_put(struct text *text, char byte)
{
    if (text->length < text->capacity - 1)
        text->bytes[text->length] = byte;
    text->length++;
}

static void text_append(struct text *text, const char *string)
{
    while (*string)
        text_put(text, *string++);
}

/* Terminates the string. False if it was cut short. */
static bool text_finish(struct text *text)
{
    text->bytes[size_min(text->length, text->capacity - 1)] = '\0';
    return text->length < text->capacity;
}

static bool append_working_directory(struct text *pattern)
{
    char directory[PATH_MAX] = "";
    if (raw_syscall(SYS_getcwd, directory, sizeof directory) < 0 || directory[0] != '/')
        return false;
    for (const char *byte = directory; *byte; byte++) {
        if (*byte == '%')
            text_put(pattern, '%');
        text_put(pattern, *byte);
    }
    if (directory[1])
        text_put(pattern, '/');
    return true;
}

/* The result is absolute, because the program may change directory before the file is opened. */
static bool parse_path(const char *value, char *result)
{
    char bytes[PATH_MAX];
    struct text pattern = { bytes, sizeof bytes, 0 };
    if (value[0] && value[0] != '/' && !append_working_directory(&pattern))
        return false;
    text_append(&pattern, value);
    if (!text_finish(&pattern))
        return false;
    memcpy(result, bytes, pattern.length + 1);
    return true;
}

static bool parse_log(const char *value, char *result)
{
    return parse_path(strcmp(value, "stderr") == 0 ? OPTIONS_STANDARD_ERROR : value, result);
}

static bool parse_free(const char *value, bool *ignore)
{
    if (strcasecmp(value, "ignore") == 0)
        *ignore = true;
    else if (strcasecmp(value, "honor") == 0 || strcasecmp(value, "honour") == 0)
        *ignore = false;
    else
        return false;
    return true;
}

static bool parse_size_or_off(const char *value, size_t off, size_t *result)
{
    size_t size = 0;
    bool on;
    if (!quantity_parse_size(value, &size) && (!quantity_parse_switch(value, &on) || on))
        return false;
    *result = size ? size : off;
    return true;
}

static bool parse_value(enum option_type type, const char *value, void *field)
{
    switch (type) {
    case OPTION_SWITCH:
        return quantity_parse_switch(value, field);
    case OPTION_FREE:
        return parse_free(value, field);
    case OPTION_PERCENT:
        return quantity_parse_count(value, "%", MOST_PERCENT, field);
    case OPTION_THREADS:
        return quantity_parse_count(value, "", MOST_THREADS, field);
    case OPTION_LIMIT:
        return parse_size_or_off(value, SIZE_MAX, field);
    case OPTION_INTERVAL:
        return parse_size_or_off(value, 0, field);
    case OPTION_PATH:
        return parse_path(value, field);
    case OPTION_LOG:
        return parse_log(value, field);
    }
    return false;
}

/* A hyphen may stand for an underscore, as is usual on a command line. */
static bool key_has_name(const struct option_key *key, const char *name)
{
    const char *own = key->name;
    while (*own && (*own == *name || (*own == '_' && *name == '-'))) {
        own++;
        name++;
    }
    return !*own && !*name;
}

/* NULL if there is no such key. */
static const struct option_key *find_key(const char *name)
{
    for (size_t index = 0; index < OPTION_KEY_COUNT; index++) {
        if (key_has_name(&option_keys[index], name))
            return &option_keys[index];
    }
    return NULL;
}

static void report_unknown_key(const char *name)
{
    char bytes[OPTION_KEY_COUNT * 16];
    struct text names = { bytes, sizeof bytes, 0 };
    for (size_t index = 0; index < OPTION_KEY_COUNT; index++) {
        text_append(&names, index ? ", " : "");
        text_append(&names, option_keys[index].name);
    }
    text_finish(&names);
    message_print("unknown option '%.64s'; the options are %s", name, bytes);
}

bool options_set(struct options *settings, const char *name, const char *value)
{
    const struct option_key *key = find_key(name);
    if (!key)
        report_unknown_key(name);
    else if (!value)
        message_print("option %s needs '=' and a value: %s", name, allowed_values[key->type]);
    else if (!parse_value(key->type, value, (char *)settings + key->offset))
        message_print("option %s cannot be '%.64s'; use %s", name, value,
                      allowed_values[key->type]);
    else
        return true;
    return false;
}

static void take_until(const char **cursor, const char *stops, struct text *text)
{
    for (size_t left = strcspn(*cursor, stops); left; left--)
        text_put(text, *(*cursor)++);
}

/* Inside quotes, a doubled quote stands for itself. False if the closing one is missing. */
static bool take_value(const char **cursor, struct text *value)
{
    if (**cursor == '"' || **cursor == '\'') {
        const char quote[] = { *(*cursor)++, '\0' };
        for (;;) {
            take_until(cursor, quote, value);
            if (!**cursor)
                return false;
            if (*++*cursor != quote[0])
                break;
            text_put(value, *(*cursor)++);
        }
    }
    take_until(cursor, SEPARATORS, value);
    return true;
}

static bool parse_entry(struct options *settings, const char **cursor)
{
    char name_bytes[NAME_BYTES];
    struct text name = { name_bytes, sizeof name_bytes, 0 };
    take_until(cursor, SEPARATORS "=", &name);
    text_finish(&name);
    if (**cursor != '=')
        return options_set(settings, name_bytes, NULL);
    ++*cursor;

    /* With the extra byte, a value that was cut short is still too long to be a path. */
    char value_bytes[PATH_MAX + 1];
    struct text value = { value_bytes, sizeof value_bytes, 0 };
    if (!take_value(cursor, &value)) {
        message_print("option %s lacks its closing quote", name_bytes);
        return false;
    }
    text_finish(&value);
    return options_set(settings, name_bytes, value_bytes);
}

bool options_parse(struct options *settings, const char *text)
{
    bool all_good = true;
    while (*(text += strspn(text, SEPARATORS)))
        all_good &= parse_entry(settings, &text);
    return all_good;
}

void options_load(void)
{
    options.young = options.concurrent = options.page_tracking = options.reclaim = true;
    options.fork_marking = options.past_end = options.trial = options.idle = true;
    options.growth = 100;

    const char *text = secure_getenv(OPTIONS_VARIABLE);
    if (text)
        options_parse(&options, text);
    const char *first_process = secure_getenv(OPTIONS_FIRST_PROCESS_VARIABLE);
    if (first_process)
        quantity_parse_count(first_process, "", INT_MAX, &options.first_process);
    const char *audit = secure_getenv(OPTIONS_AUDIT_VARIABLE);
    if (audit && strlen(audit) < sizeof options.audit)
        memcpy(options.audit, audit, strlen(audit) + 1);
}

static void append_number(struct text *text, unsigned number)
{
    unsigned place = 1;
    while (number / place >= 10)
        place *= 10;
    for (; place; place /= 10)
        text_put(text, (char)('0' + number / place % 10));
}

static bool is_device(const char *path)
{
    return strstr(path, "/dev/") == path && strstr(path, "/dev/shm/") != path;
}

bool options_path_for(const char *pattern, unsigned process, bool is_child, char path[PATH_MAX])
{
    bool needs_suffix = is_child && !is_device(pattern);
    struct text text = { path, PATH_MAX, 0 };
    for (; *pattern; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'p') {
            append_number(&text, process);
            needs_suffix = false;
            pattern++;
        } else {
            text_put(&text, *pattern);
            pattern += pattern[0] == '%' && pattern[1] == '%';
        }
    }
    if (needs_suffix) {
        text_put(&text, '.');
        append_number(&text, process);
    }
    return text_finish(&text);
}

bool options_expand_path(const char *pattern, char path[PATH_MAX])
{
    unsigned process = (unsigned)raw_syscall(SYS_getpid);
    bool is_child = options.first_process && process != options.first_process;
    return options_path_for(pattern, process, is_child, path);
}
