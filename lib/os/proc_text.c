#include "os/proc_text.h"

#include "arch/syscall.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* Small enough for a signal stack, or a thread with the least stack allowed. */
enum { CHUNK_BYTES = 1024, LINES_BYTES = 16384 };

static long open_to_read(const char *path)
{
    return raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

static char *append_decimal(char *end, unsigned number)
{
    unsigned scale = 1;
    while (number / scale >= 10)
        scale *= 10;
    for (; scale; scale /= 10)
        *end++ = (char)('0' + number / scale % 10);
    return end;
}

void proc_path(char path[PROC_PATH_BYTES], const char *prefix, unsigned number, const char *suffix)
{
    stpcpy(append_decimal(stpcpy(path, prefix), number), suffix);
}

static unsigned digit_value(char character)
{
    return character >= 'a'   ? (unsigned)character - 'a' + 10
           : character <= '9' ? (unsigned)character - '0'
                              : UINT32_MAX;
}

uint64_t proc_parse_number(const char **text, unsigned base)
{
    uint64_t value = 0;
    for (; digit_value(**text) < base; ++*text)
        value = value * base + digit_value(**text);
    return value;
}

uint64_t proc_stat_field(const char *text, int number)
{
    const char *field = strrchr(text, ')');
    for (int index = 0; field && index < number; index++)
        field = strchr(field + 1, ' ');
    const char *digits = field ? field + 1 : "";
    return proc_parse_number(&digits, 10);
}

bool proc_visit_numbers(const char *path, void (*visit)(unsigned number, void *context),
                        void *context)
{
    long directory = open_to_read(path);
    if (directory < 0)
        return false;
    _Alignas(struct dirent64) char chunk[CHUNK_BYTES] = "";
    long size;
    while ((size = raw_syscall(SYS_getdents64, directory, chunk, sizeof chunk)) > 0) {
        for (long offset = 0; offset < size;) {
            unsigned short length;
            const char *name = chunk + offset + offsetof(struct dirent64, d_name);
            memcpy(&length, chunk + offset + offsetof(struct dirent64, d_reclen), sizeof length);
            if (digit_value(*name) < 10)
                visit((unsigned)proc_parse_number(&name, 10), context);
            offset += length;
        }
    }
    raw_syscall(SYS_close, directory);
    return size == 0;
}

static bool read_lines(long file, char *text, size_t size, line_visitor *visit, void *context)
{
    size_t kept = 0;
    long count;
    for (long offset = 0;
         (count = raw_syscall(SYS_pread64, file, text + kept, size - kept, offset)) > 0;
         offset += count) {
        char *end = text + kept + count;
        char *line = text;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            visit(line, context);
        }
        kept = size_min((size_t)(end - line), size / 2);
        memmove(text, line, kept);
    }
    return count == 0;
}

static bool close_after(long file, bool result)
{
    if (file >= 0)
        raw_syscall(SYS_close, file);
    return result;
}

bool descriptor_visit_lines(long file, line_visitor *visit, void *context)
{
    char text[LINES_BYTES];
    return read_lines(file, text, sizeof text, visit, context);
}

bool file_visit_lines(const char *path, line_visitor *visit, void *context)
{
    long file = open_to_read(path);
    return close_after(file, file >= 0 && descriptor_visit_lines(file, visit, context));
}

bool file_visit_lines_in(char *buffer, size_t size, const char *path, line_visitor *visit,
                         void *context)
{
    long file = open_to_read(path);
    return close_after(file, file >= 0 && read_lines(file, buffer, size, visit, context));
}

struct label_search {
    const char *label;
    void (*visit)(uint64_t value, void *context);
    void *context;
};

static void visit_if_labelled(char *line, void *context)
{
    const struct label_search *search = context;
    const char *text = strstr(line, search->label);
    if (!text)
        return;
    text += strlen(search->label);
    text += strspn(text, " \t");
    search->visit(proc_parse_number(&text, 16), search->context);
}

bool proc_visit_labelled(const char *path, const char *label,
                         void (*visit)(uint64_t value, void *context), void *context)
{
    char text[CHUNK_BYTES];
    struct label_search search = { label, visit, context };
    return file_visit_lines_in(text, sizeof text, path, visit_if_labelled, &search);
}

struct number_search {
    const char *label;
    size_t number;
};

static void read_if_labelled(char *line, void *context)
{
    struct number_search *search = context;
    if (strncmp(line, search->label, strlen(search->label)) != 0)
        return;
    const char *text = line + strlen(search->label);
    text += strspn(text, " \t");
    if (digit_value(*text) < 10)
        search->number = strtoull(text, NULL, 10);
}

size_t file_read_labelled(const char *path, const char *label)
{
    struct number_search search = { label, SIZE_MAX };
    file_visit_lines(path, read_if_labelled, &search);
    return search.number;
}

bool proc_read_start(const char *path, char *text, size_t size)
{
    long file = open_to_read(path);
    memset(text, 0, size);
    return close_after(file, file >= 0 && raw_syscall(SYS_read, file, text, size - 1) > 0);
}
