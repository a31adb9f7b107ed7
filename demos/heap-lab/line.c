#include "line.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\v\f"

enum { QUOTED_BYTES_MOST = 40 };

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

/* A comment starts with a # at the start of a word. */
static size_t length_before_comment(const char *text)
{
    size_t length = 0;
    for (; text[length]; length++)
        if (text[length] == '#' && (length == 0 || strchr(SPACES, text[length - 1])))
            break;
    return length;
}

static void trim(char *text)
{
    const char *start = text;
    if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start += strlen(BYTE_ORDER_MARK);
    start = skip_spaces(start);
    size_t length = length_before_comment(start);
    while (length > 0 && strchr(SPACES, start[length - 1]))
        length--;
    memmove(text, start, length);
    text[length] = '\0';
}

/* Gives one \n for any line ending: LF, CRLF or CR. */
static int read_byte(FILE *file)
{
    int byte = getc(file);
    if (byte != '\r')
        return byte;
    byte = getc(file);
    if (byte != '\n')
        ungetc(byte, file);
    return '\n';
}

bool line_read(struct line *line, FILE *file)
{
    *line = (struct line){ .number = line->number + 1, .word = line->text };
    size_t length = 0;
    int byte = 0;
    while ((byte = read_byte(file)) != '\n' && byte != EOF) {
        if (byte == '\0')
            line_complain(line, "expected ASCII or UTF-8 text, found a zero byte");
        else if (length == LINE_BYTES_MOST)
            line_complain(line, "expected a line of at most %d bytes", LINE_BYTES_MOST);
        if (line->complaint[0])
            return true;
        line->text[length++] = (char)byte;
    }
    trim(line->text);
    return length > 0 || byte != EOF;
}

void line_set(struct line *line, const char *text)
{
    *line = (struct line){ .word = line->text };
    snprintf(line->text, sizeof line->text, "%s", text);
}

bool line_complain(struct line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->complaint, sizeof line->complaint, format, arguments);
    va_end(arguments);
    for (char *byte = line->complaint; *byte; byte++)
        if (iscntrl((unsigned char)*byte))
            *byte = '?';
    return false;
}

bool line_expected(struct line *line, const char *description)
{
    if (line->word_length == 0)
        return line_complain(line, "expected %s, found the end of the line", description);
    bool is_long = line->word_length > QUOTED_BYTES_MOST;
    return line_complain(line, "expected %s, found \"%.*s%s\"", description,
                         is_long ? QUOTED_BYTES_MOST : line->word_length, line->word,
                         is_long ? "..." : "");
}

static const char *rest_of(const struct line *line)
{
    return skip_spaces(line->word + line->word_length);
}

bool line_has_more(const struct line *line)
{
    return *rest_of(line) != '\0';
}

void line_take_word(struct line *line)
{
    line->word = rest_of(line);
    line->word_length = (int)strcspn(line->word, SPACES);
}

bool line_take_end(struct line *line)
{
    line_take_word(line);
    return line->word_length == 0 || line_expected(line, "the end of the line");
}

bool line_accept(struct line *line, const char *word)
{
    const char *next = rest_of(line);
    if (strcspn(next, SPACES) != strlen(word) || strncasecmp(next, word, strlen(word)) != 0)
        return false;
    line_take_word(line);
    return true;
}

bool line_take_number(struct line *line, const char *description, long least, long most,
                      long *number)
{
    line_take_word(line);
    char *end = NULL;
    *number = strtol(line->word, &end, 10);
    if (isdigit((unsigned char)line->word[0]) && end == line->word + line->word_length &&
        *number >= least && *number <= most)
        return true;
    char wanted[128];
    snprintf(wanted, sizeof wanted, "%s from %ld to %ld", description, least, most);
    return line_expected(line, wanted);
}

const char *line_take_rest(struct line *line)
{
    line->word = rest_of(line);
    line->word_length = (int)strlen(line->word);
    return line->word;
}

void line_squeeze(struct line *line)
{
    char *to = line->text;
    for (const char *from = line->text; *from; from++)
        if (!strchr(SPACES, *from))
            *to++ = *from;
        else if (!strchr(SPACES, from[1]))
            *to++ = ' ';
    *to = '\0';
}
