#include "support/files.h"

#include "support/support.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FILE_BYTES (2 * GIB)

/* A signal handler reads these, so they are never freed. Each is empty while there is none. */
static char scratch[PATH_MAX];
static char draft_path[PATH_MAX]; /* the name under which draft_file is being written */
static FILE *draft_file;

static void require_within_limit(const char *path, size_t size)
{
    if (size > MOST_FILE_BYTES)
        FAIL("%s is over the limit of %zu GiB", path, MOST_FILE_BYTES / GIB);
}

struct file_contents file_read(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &status) != 0)
        FAIL_WITH_ERRNO("cannot read %s", path);
    require_within_limit(path, (size_t)status.st_size);

    struct file_contents contents = { 0 };
    for (size_t room = (size_t)status.st_size + 1; !feof(file); room = 16 * MIB) {
        contents.bytes = must_have(realloc(contents.bytes, contents.size + room));
        contents.size += fread(contents.bytes + contents.size, 1, room, file);
        if (ferror(file))
            FAIL_WITH_ERRNO("cannot read %s", path);
        require_within_limit(path, contents.size);
    }
    fclose(file);
    return contents;
}

static void remove_draft(void)
{
    if (*draft_path)
        unlink(draft_path);
}

/* NULL if the directory takes no new file. */
static FILE *create_draft(const char *path, mode_t mode)
{
    static bool is_registered;
    if (!is_registered)
        is_registered = atexit(remove_draft) == 0;
    files_clean_up_on_signals();
    snprintf(draft_path, sizeof draft_path, "%s/.besom-XXXXXX", dirname(strdupa(path)));
    int descriptor = mkostemp(draft_path, O_CLOEXEC);
    if (descriptor < 0) {
        *draft_path = '\0';
        return NULL;
    }
    fchmod(descriptor, mode);
    return draft_file = must_have(fdopen(descriptor, "w"));
}

/* A link, a device or a pipe is written where it is. Emptying /dev/stderr would erase what the
 * program has written there, if that is a file. */
static FILE *create(const char *path, mode_t allowed)
{
    mode_t mask = umask(0);
    umask(mask);
    struct stat status = { .st_mode = S_IFREG | (DEFFILEMODE & ~mask) };
    bool is_new = lstat(path, &status) != 0 && errno == ENOENT;
    bool is_replaceable = is_new || (S_ISREG(status.st_mode) && access(path, W_OK) == 0);
    FILE *file =
        is_replaceable && !draft_file ? create_draft(path, status.st_mode & allowed) : NULL;
    if (file)
        return file;
    bool is_stream = starts_with(path, "/dev/std");
    int descriptor =
        open(path, O_WRONLY | O_CLOEXEC | (is_stream ? O_APPEND : O_CREAT | O_TRUNC), allowed);
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        FAIL_WITH_ERRNO("cannot write %s", path);
    if (S_ISREG(status.st_mode) && status.st_mode & DEFFILEMODE & ~allowed &&
        fchmod(descriptor, status.st_mode & allowed) != 0)
        FAIL_WITH_ERRNO("cannot make %s private", path);
    return must_have(fdopen(descriptor, "w"));
}

FILE *file_create(const char *path)
{
    return create(path, DEFFILEMODE);
}

void file_close(FILE *file, const char *path)
{
    bool is_draft = file == draft_file;
    if (ferror(file) || fclose(file) != 0 || (is_draft && rename(draft_path, path) != 0))
        FAIL_WITH_ERRNO("cannot write %s", path);
    if (is_draft) {
        draft_file = NULL;
        *draft_path = '\0';
    }
}

void file_write_private(const char *path, struct file_contents contents)
{
    FILE *file = create(path, S_IRUSR | S_IWUSR);
    fwrite(contents.bytes, 1, contents.size, file);
    file_close(file, path);
}

void file_copy(const char *from, const char *to)
{
    struct file_contents contents = file_read(from);
    FILE *copy = file_create(to);
    fwrite(contents.bytes, 1, contents.size, copy);
    file_close(copy, to);
    free(contents.bytes);
}

void file_require_writable(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        FAIL("cannot write %s: it is a directory", path);
    if ((!exists && errno != ENOENT) || access(exists ? path : dirname(strdupa(path)), W_OK) != 0)
        FAIL_WITH_ERRNO("cannot write %s", path);
}

void file_require_distinct(const char *output, const char *input)
{
    struct stat first;
    struct stat second;
    if (stat(output, &first) == 0 && stat(input, &second) == 0 && S_ISREG(first.st_mode) &&
        first.st_dev == second.st_dev && first.st_ino == second.st_ino)
        FAIL("cannot write %s: that would destroy the input %s", output, input);
}

bool file_is_standard_output(const char *path)
{
    return path && strcmp(path, STANDARD_OUTPUT) == 0;
}

const char *scratch_directory(void)
{
    if (!*scratch) {
        const char *parent = getenv("TMPDIR");
        char *name = text_format("%s/besom-XXXXXX", parent && *parent ? parent : P_tmpdir);
        if (!mkdtemp(name) || !realpath(name, scratch))
            FAIL_WITH_ERRNO("cannot make the temporary directory %s", name);
        free(name);
        atexit(scratch_remove);
    }
    return scratch;
}

/* Unlike nftw, it is safe in a signal handler. */
static void remove_tree(int parent, const char *name)
{
    int directory = openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[4 * KIB];
    for (ssize_t size; (size = getdents64(directory, entries, sizeof entries)) > 0;) {
        for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
            const char *entry = ((struct dirent64 *)at)->d_name;
            if (strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0 &&
                unlinkat(directory, entry, 0) != 0)
                remove_tree(directory, entry);
        }
    }
    close(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void scratch_remove(void)
{
    if (*scratch)
        remove_tree(AT_FDCWD, scratch);
    *scratch = '\0';
}

static void clean_up_and_die(int number)
{
    remove_draft();
    scratch_remove();
    raise(number);
}

void files_clean_up_on_signals(void)
{
    static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXFSZ };
    struct sigaction action = { .sa_handler = clean_up_and_die, .sa_flags = (int)SA_RESETHAND };
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        struct sigaction before;
        if (sigaction(numbers[index], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[index], &action, NULL);
    }
}
