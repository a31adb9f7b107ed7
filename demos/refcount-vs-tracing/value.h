/* The interpreter's values. NULL is the empty list. A constructor takes over the references that
 * it is given, and an accessor only lends its result. */
#ifndef DEMO_VALUE_H
#define DEMO_VALUE_H

#include "object.h"

#include <err.h>
#include <stdlib.h>

enum type { EMPTY_LIST, NUMBER, SYMBOL, PAIR, CLOSURE };

enum keyword { NO_KEYWORD, DEFINE, LAMBDA, IF, ASSIGN, ADD, SUBTRACT, EQUAL, CONS, CAR, CDR };

struct number {
    struct object object;
    long value;
};

/* There is one for each name, so symbols compare by address. */
struct symbol {
    struct object object;
    enum keyword keyword;
    char name[];
};

struct pair {
    struct object object;
    struct object *first, *rest;
};

struct closure {
    struct object object;
    struct object *parameters, *body;
    struct environment *environment; /* in which it was made */
};

static inline enum type type_of(const struct object *value)
{
    return value ? (enum type)value->type : EMPTY_LIST;
}

static inline void *expect(enum type type, struct object *value)
{
    static const char *const names[] = { "()", "a number", "a symbol", "a pair", "a function" };
    if (!value || value->type != type)
        errx(EXIT_FAILURE, "expected %s, not %s", names[type], names[type_of(value)]);
    return value;
}

static inline long number_value(struct object *value)
{
    return ((struct number *)expect(NUMBER, value))->value;
}

static inline struct object *first(struct object *list)
{
    return ((struct pair *)expect(PAIR, list))->first;
}

static inline struct object *rest(struct object *list)
{
    return ((struct pair *)expect(PAIR, list))->rest;
}

static inline struct object *number_new(long value)
{
    struct number *number = object_new(sizeof *number, 0);
    number->object.type = NUMBER;
    number->value = value;
    return &number->object;
}

static inline struct object *pair_new(struct object *head, struct object *tail)
{
    struct pair *pair = object_new(sizeof *pair, 2);
    pair->object.type = PAIR;
    SET(pair->first, head);
    SET(pair->rest, tail);
    return &pair->object;
}

#endif
