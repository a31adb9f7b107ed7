/* Each function here that evaluates something borrows its code and its environment, and returns a
 * reference that the caller owns. */
#include "interpreter.h"

#include "reader.h"
#include "value.h"

struct binding {
    struct object object;
    struct symbol *name;
    struct object *value;
    struct binding *next;
};

/* The variables of one call, inside those of the call that made the function. */
struct environment {
    struct object object;
    struct binding *bindings;
    struct environment *outer;
};

static struct object *evaluate(struct object *code, struct environment *environment);

static struct environment *environment_new(struct environment *outer)
{
    struct environment *environment = object_new(sizeof *environment, 2);
    SET(environment->outer, retain(outer));
    return environment;
}

/* Takes the value over. */
static void environment_add(struct environment *environment, struct object *name,
                            struct object *value)
{
    struct binding *binding = object_new(sizeof *binding, 3);
    SET(binding->name, retain(expect(SYMBOL, name)));
    SET(binding->value, value);
    SET(binding->next, retain(environment->bindings));
    SET(environment->bindings, binding);
}

static struct binding *environment_find(struct environment *environment, struct object *name)
{
    struct symbol *symbol = expect(SYMBOL, name);
    for (; environment; environment = environment->outer) {
        for (struct binding *binding = environment->bindings; binding; binding = binding->next) {
            if (binding->name == symbol)
                return binding;
        }
    }
    errx(EXIT_FAILURE, "%s is not defined", symbol->name);
}

static struct object *closure_new(struct object *parameters, struct object *body,
                                  struct environment *environment)
{
    struct closure *closure = object_new(sizeof *closure, 3);
    closure->object.type = CLOSURE;
    SET(closure->parameters, retain(parameters));
    SET(closure->body, retain(body));
    SET(closure->environment, retain(environment));
    return &closure->object;
}

/* (define name value), or (define (name parameter ...) body ...). The second makes a cycle: from
 * the environment to the closure, and back. */
static void define(struct object *operands, struct environment *environment)
{
    struct object *head = first(operands);
    if (type_of(head) == PAIR)
        environment_add(environment, first(head),
                        closure_new(rest(head), rest(operands), environment));
    else
        environment_add(environment, head, evaluate(first(rest(operands)), environment));
}

static void assign(struct object *operands, struct environment *environment)
{
    struct binding *binding = environment_find(environment, first(operands));
    SET(binding->value, evaluate(first(rest(operands)), environment));
}

/* Borrows the operands. */
static struct object *operate(enum keyword keyword, struct object *left, struct object *right)
{
    switch (keyword) {
    case ADD:
        return number_new(number_value(left) + number_value(right));
    case SUBTRACT:
        return number_new(number_value(left) - number_value(right));
    case EQUAL:
        return number_value(left) == number_value(right) ? retain(left) : NULL;
    case CONS:
        return pair_new(retain(left), retain(right));
    case CAR:
        return retain(first(left));
    default:
        return retain(rest(left));
    }
}

static struct object *evaluate_operator(enum keyword keyword, struct object *operands,
                                        struct environment *environment)
{
    struct object *left = evaluate(first(operands), environment);
    struct object *right = rest(operands) ? evaluate(first(rest(operands)), environment) : NULL;
    struct object *result = operate(keyword, left, right);
    release(left);
    release(right);
    return result;
}

static enum keyword keyword_of(struct object *form)
{
    struct object *head = first(form);
    return type_of(head) == SYMBOL ? ((struct symbol *)head)->keyword : NO_KEYWORD;
}

/* Anything but a call or an `if`. */
static struct object *evaluate_simple(struct object *code, struct environment *environment)
{
    if (type_of(code) == SYMBOL)
        return retain(environment_find(environment, code)->value);
    if (type_of(code) != PAIR)
        return retain(code);
    switch (keyword_of(code)) {
    case DEFINE:
        define(rest(code), environment);
        return NULL;
    case ASSIGN:
        assign(rest(code), environment);
        return NULL;
    case LAMBDA:
        return closure_new(first(rest(code)), rest(rest(code)), environment);
    default:
        return evaluate_operator(keyword_of(code), rest(code), environment);
    }
}

/* Lends the branch of (if test then else) that is to be taken. */
static struct object *choose_branch(struct object *operands, struct environment *environment)
{
    struct object *test = evaluate(first(operands), environment);
    struct object *branches = test ? rest(operands) : rest(rest(operands));
    release(test);
    return first(branches);
}

/* Evaluates all of a body but its last expression, which it lends. */
static struct object *run_until_last(struct object *body, struct environment *environment)
{
    for (; rest(body); body = rest(body))
        release(evaluate(first(body), environment));
    return first(body);
}

static struct environment *bind_arguments(struct closure *closure, struct object *arguments,
                                          struct environment *caller)
{
    struct environment *callee = environment_new(closure->environment);
    struct object *names = closure->parameters;
    for (; names && arguments; names = rest(names), arguments = rest(arguments))
        environment_add(callee, first(names), evaluate(first(arguments), caller));
    if (names || arguments)
        errx(EXIT_FAILURE, "too %s arguments", names ? "few" : "many");
    return callee;
}

/* A call or an `if` ends in another expression, so this goes round again instead of recursing.
 * Code needs no reference of its own here, because the whole program outlives the run. */
static struct object *evaluate(struct object *code, struct environment *environment)
{
    retain(environment);
    while (type_of(code) == PAIR) {
        if (keyword_of(code) == IF) {
            code = choose_branch(rest(code), environment);
        } else if (keyword_of(code) == NO_KEYWORD) {
            struct closure *closure = expect(CLOSURE, evaluate(first(code), environment));
            SET(environment, bind_arguments(closure, rest(code), environment));
            code = run_until_last(closure->body, environment);
            release(closure);
        } else {
            break;
        }
    }
    struct object *result = evaluate_simple(code, environment);
    release(environment);
    return result;
}

long interpret(const char *program)
{
    struct object *code = read_program(program);
    struct environment *globals = environment_new(NULL);
    struct object *result = evaluate(run_until_last(code, globals), globals);
    long number = number_value(result);
    release(result);
    release(globals);
    release(code);
    return number;
}
