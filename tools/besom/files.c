#include "files.h"

#include "support.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FILE_BYTES (2 * GIB)

static char *scratch;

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

FILE *file_create(const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        FAIL_WITH_ERRNO("cannot write %s", path);
    return file;
}

void file_close(FILE *file, const char *path)
{
    if (ferror(file) || fclose(file) != 0)
        FAIL_WITH_ERRNO("cannot write %s", path);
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
