#include "reader.h"

#include "value.h"

#include <string.h>

#define SPACE " \t\r\n"

struct reader {
    const char *next;
    struct object *symbols; /* a list of those met so far */
};

static const char *const keywords[] = {
    [DEFINE] = "define", [LAMBDA] = "lambda", [IF] = "if",     [ASSIGN] = "set!", [ADD] = "+",
    [SUBTRACT] = "-",    [EQUAL] = "=",       [CONS] = "cons", [CAR] = "car",     [CDR] = "cdr",
};

static struct object *symbol_new(const char *name, size_t length)
{
    struct symbol *symbol = object_new(sizeof *symbol + length + 1, 0);
    symbol->object.type = SYMBOL;
    memcpy(symbol->name, name, length);
    for (enum keyword keyword = DEFINE; keyword <= CDR; keyword++) {
        if (strcmp(symbol->name, keywords[keyword]) == 0)
            symbol->keyword = keyword;
    }
    return &symbol->object;
}

static struct object *symbol_named(struct reader *reader, const char *name, size_t length)
{
    for (struct object *list = reader->symbols; list; list = rest(list)) {
        struct symbol *symbol = expect(SYMBOL, first(list));
        if (strlen(symbol->name) == length && memcmp(symbol->name, name, length) == 0)
            return retain(symbol);
    }
    reader->symbols = pair_new(symbol_new(name, length), reader->symbols);
    return retain(first(reader->symbols));
}

static struct object *read_word(struct reader *reader)
{
    const char *word = reader->next;
    size_t length = strcspn(word, SPACE "()");
    reader->next += length;
    char *end;
    long number = strtol(word, &end, 10);
    return end == reader->next ? number_new(number) : symbol_named(reader, word, length);
}

/* Reads expressions up to `closer`, and passes over it. */
static struct object *read_list(struct reader *reader, char closer)
{
    reader->next += strspn(reader->next, SPACE);
    char character = *reader->next;
    if (character == ')' || character == '\0') {
        if (character != closer)
            errx(EXIT_FAILURE, "the parentheses do not match");
        reader->next++;
        return NULL;
    }
    reader->next += character == '(';
    struct object *head = character == '(' ? read_list(reader, ')') : read_word(reader);
    return pair_new(head, read_list(reader, closer));
}

struct object *read_program(const char *text)
{
    struct reader reader = { .next = text };
    struct object *program = read_list(&reader, '\0');
    release(reader.symbols);
    return program;
}
