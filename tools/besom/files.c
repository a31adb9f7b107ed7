#include "files.h"

#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FILE_BYTES (2 * GIB)

static char *scratch;

/* Files that are being written under another name. */
static struct {
    struct draft {
        FILE *file;
        char *path;
    } * items;
    size_t count;
} drafts;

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

static void remove_drafts(void)
{
    for (size_t index = 0; index < drafts.count; index++) {
        if (drafts.items[index].path)
            unlink(drafts.items[index].path);
    }
}

/* NULL if the directory takes no new file. */
static FILE *create_draft(const char *path, mode_t mode)
{
    char *draft = text_format("%s/.besom-XXXXXX", dirname(strdupa(path)));
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) {
        free(draft);
        return NULL;
    }
    fchmod(descriptor, mode);
    FILE *file = must_have(fdopen(descriptor, "w"));
    if (!drafts.count)
        atexit(remove_drafts);
    ARRAY_APPEND(&drafts, (struct draft){ file, draft });
    return file;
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
    FILE *file = is_replaceable ? create_draft(path, status.st_mode & allowed) : NULL;
    if (file)
        return file;
    bool is_stream = strncmp(path, "/dev/std", strlen("/dev/std")) == 0;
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

FILE *file_create_private(const char *path)
{
    return create(path, S_IRUSR | S_IWUSR);
}

void file_close(FILE *file, const char *path)
{
    struct draft *draft = NULL;
    for (size_t index = 0; index < drafts.count; index++) {
        if (drafts.items[index].file == file)
            draft = &drafts.items[index];
    }
    if (ferror(file) || fclose(file) != 0 || (draft && rename(draft->path, path) != 0))
        FAIL_WITH_ERRNO("cannot write %s", path);
    if (draft) {
        free(draft->path);
        *draft = (struct draft){ 0 };
    }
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

const char *scratch_directory(void)
{
    if (!scratch) {
        const char *parent = getenv("TMPDIR");
        char *name = text_format("%s/besom-XXXXXX", parent && *parent ? parent : P_tmpdir);
        if (!mkdtemp(name) || !(scratch = realpath(name, NULL)))
            FAIL_WITH_ERRNO("cannot make the temporary directory %s", name);
        free(name);
        atexit(scratch_remove);
    }
    return scratch;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

void scratch_remove(void)
{
    if (scratch)
        nftw(scratch, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(scratch);
    scratch = NULL;
}
