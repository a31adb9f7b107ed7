#include "report/output.h"

#include "arch/syscall.h"
#include "base/message.h"
#include "base/options.h"
#include "os/quiet_write.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PRINT_BYTES_MOST = 512 };

static bool fail(struct output *output, long error)
{
    message_print("cannot write the %s file %s: %s", output->purpose, output->path,
                  strerrordesc_np((int)-error));
    output_drop(output);
    return false;
}

static bool open_file(struct output *output, int flags)
{
    long number = raw_syscall(SYS_openat, AT_FDCWD, output->path,
                              O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | flags, 0666);
    /* Only the first opening of a named pipe waits for its reader. */
    raw_syscall(SYS_fcntl, number, F_SETFL, O_APPEND | O_NONBLOCK);
    return descriptor_adopt(&output->file, number) || fail(output, number < 0 ? number : -EMFILE);
}

bool output_create(struct output *output, const char *purpose, const char *pattern)
{
    output->purpose = purpose;
    output->written = 0;
    if (!options_expand_path(pattern, output->path))
        return fail(output, -ENAMETOOLONG);
    /* Emptying /dev/stderr would erase the program's own output, if that is a file. */
    bool is_device = strncmp(output->path, "/dev/std", strlen("/dev/std")) == 0;
    return open_file(output, is_device ? 0 : O_CREAT | O_TRUNC);
}

bool output_extend(struct output *output, const char *purpose, const char *pattern)
{
    output->purpose = purpose;
    if (!options_path_for(pattern, (unsigned)raw_syscall(SYS_getpid), false, output->path))
        return fail(output, -ENAMETOOLONG);
    return open_file(output, O_CREAT);
}

bool output_was_truncated(struct output *output)
{
    struct stat status = { 0 };
    if (!output->written || raw_syscall(SYS_fstat, output->file.number, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_ino != output->file.inode ||
        (size_t)status.st_size >= output->written)
        return false;
    output->written = (size_t)status.st_size;
    return true;
}

void output_print(struct output *output, const char *format, ...)
{
    if (sizeof output->text - output->length < PRINT_BYTES_MOST)
        output_flush(output);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(output->text + output->length, PRINT_BYTES_MOST, format, arguments);
    va_end(arguments);
    output->length += size_min((size_t)length, PRINT_BYTES_MOST - 1);
}

/* The length of the well-formed character of several bytes that starts here, or 0. */
static int utf8_length(const unsigned char *bytes)
{
    static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    int length = __builtin_clz(~((unsigned)bytes[0] << 24));
    if (length < 2 || length > 4)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= lowest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length
                                                                                          : 0;
}

void output_print_string(struct output *output, const char *text)
{
    output_print(output, "\"");
    for (const unsigned char *byte = (const unsigned char *)text; *byte;) {
        bool is_plain = *byte >= ' ' && *byte <= '~' && *byte != '"' && *byte != '\\';
        int length = is_plain ? 1 : utf8_length(byte);
        if (length)
            output_print(output, "%.*s", length, byte);
        else
            output_print(output, "\\u%04x", *byte);
        byte += length ? length : 1;
    }
    output_print(output, "\"");
}

void output_flush(struct output *output)
{
    size_t length = output->length;
    output->length = 0;
    /* The program may have closed the file. */
    if (!length || !output->purpose ||
        !(descriptor_is_open(&output->file) || open_file(output, O_NONBLOCK)))
        return;
    long error = quiet_write(output->file.number, output->text, length);
    output->written += length;
    if (error)
        fail(output, error);
}

void output_close(struct output *output)
{
    output_flush(output);
    output_drop(output);
}

void output_drop(struct output *output)
{
    descriptor_close(&output->file);
    output->purpose = NULL;
    output->length = 0;
}
