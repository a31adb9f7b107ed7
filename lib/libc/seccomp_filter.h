/* Judging a system call filter that the program is about to install. */
#ifndef BESOM_LIBC_SECCOMP_FILTER_H
#define BESOM_LIBC_SECCOMP_FILTER_H

#include "base/compiler.h"

#include <linux/filter.h>

/* True if, for some arguments, it could kill, trap or suspend a call that collecting makes.
 * An error is no threat: the collector copes with those. */
bool seccomp_filter_threatens_collector(const struct sock_filter *code, size_t length);

#endif
