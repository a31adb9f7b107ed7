#include "os/proc_text.h"

#include "arch/syscall.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

/* Small enough for a signal stack, or a thread with the least stack allowed. */
enum { CHUNK_BYTES = 1024 };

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

static bool is_decimal_digit(char character)
{
    return character >= '0' && character <= '9';
}

uint64_t proc_parse_decimal(const char *text)
{
    uint64_t value = 0;
    for (; is_decimal_digit(*text); text++)
        value = value * 10 + (uint64_t)(*text - '0');
    return value;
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
            if (is_decimal_digit(*name))
                visit((unsigned)proc_parse_decimal(name), context);
            offset += length;
        }
    }
    raw_syscall(SYS_close, directory);
    return size == 0;
}

/* Finds labelled numbers in text that arrives a character at a time. */
struct label_search {
    const char *label;
    size_t matched; /* characters of the label just seen */
    bool has_digits;
    uint64_t value;
};

/* True when the character ends a labelled number. */
static bool search_step(struct label_search *search, char character)
{
    if (search->label[search->matched]) {
        bool continues = character == search->label[search->matched];
        search->matched = continues ? search->matched + 1 : character == search->label[0];
        search->has_digits = false;
        search->value = 0;
        return false;
    }
    if (is_decimal_digit(character) || (character >= 'a' && character <= 'f')) {
        int digit = is_decimal_digit(character) ? character - '0' : character - 'a' + 10;
        search->value = search->value << 4 | (uint64_t)digit;
        search->has_digits = true;
        return false;
    }
    if (search->has_digits || (character != ' ' && character != '\t'))
        search->matched = 0;
    return search->has_digits;
}

bool proc_visit_labelled(const char *path, const char *label,
                         void (*visit)(uint64_t value, void *context), void *context)
{
    long file = open_to_read(path);
    if (file < 0)
        return false;
    struct label_search search = { .label = label };
    char chunk[CHUNK_BYTES] = "";
    long size;
    while ((size = raw_syscall(SYS_read, file, chunk, sizeof chunk)) > 0)
        for (long offset = 0; offset < size; offset++)
            if (search_step(&search, chunk[offset]))
                visit(search.value, context);
    raw_syscall(SYS_close, file);
    return size == 0;
}

bool proc_read_start(const char *path, char *text, size_t size)
{
    long file = open_to_read(path);
    if (file < 0)
        return false;
    memset(text, 0, size);
    long length = raw_syscall(SYS_read, file, text, size - 1);
    raw_syscall(SYS_close, file);
    return length > 0;
}
