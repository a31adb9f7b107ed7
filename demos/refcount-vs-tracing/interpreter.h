/* A small Lisp, with lexical scope and tail calls. Its code, values, closures and environments are
 * all objects of object.h.
 *
 * It has integers and pairs; the forms define, lambda, if and set!; and the operators + - = cons
 * car and cdr. The empty list () is the only false value. */
#ifndef DEMO_INTERPRETER_H
#define DEMO_INTERPRETER_H

/* Returns the value of the last expression, which must be a number. An error ends the process. */
long interpret(const char *program);

#endif
