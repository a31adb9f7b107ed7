#include "support/text.h"

#include "support/support.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The length of the well-formed character that starts here, or 0. */
static size_t decode(const unsigned char *bytes, uint32_t *code)
{
    static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    size_t length = (size_t)__builtin_clz(~((unsigned)bytes[0] << 24));
    *code = bytes[0] & (0x7fU >> length);
    if (length < 2 || length > 4)
        return length == 0;
    for (size_t index = 1; index < length; index++) {
        if (bytes[index] >> 6 != 2)
            return 0;
        *code = *code << 6 | (bytes[index] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= lowest[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

static char *escape(const char *text, bool controls_too)
{
    char *escaped = must_have(calloc(strlen(text) + 1, strlen("\\xNN")));
    char *end = escaped;
    for (const unsigned char *byte = (const unsigned char *)text; *byte;) {
        uint32_t code;
        size_t length = decode(byte, &code);
        if (!length || (controls_too && (code < ' ' || (code >= 0x7f && code < 0xa0)))) {
            end += sprintf(end, "\\x%02x", *byte++);
        } else {
            end = mempcpy(end, byte, length);
            byte += length;
        }
    }
    return escaped;
}

char *text_escape(const char *text)
{
    return escape(text, true);
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format,
                                                               va_list arguments)
{
    char *text;
    return must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

void text_print(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    bool ends_line = *format && format[strlen(format) - 1] == '\n';
    text[strlen(text) - ends_line] = '\0';
    char *escaped = text_escape(text);
    fprintf(out, "%s%s", escaped, ends_line ? "\n" : "");
    free(escaped);
    free(text);
}

json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    char *escaped = escape(text, false);
    json_t *string = json_string(escaped);
    free(escaped);
    return string;
}

static json_t *warnings(void)
{
    static json_t *given;
    if (!given)
        given = must_have(json_array());
    return given;
}

void text_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    char *escaped = text_escape(text);
    warnx("%s", escaped);
    json_array_append_new(warnings(), json_string(escaped));
    free(escaped);
    free(text);
}

const json_t *text_warnings(void)
{
    return warnings();
}
