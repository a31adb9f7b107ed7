/* Judging a system call filter that the program is about to install. */
#ifndef BESOM_INTERPOSE_SECCOMP_FILTER_H
#define BESOM_INTERPOSE_SECCOMP_FILTER_H

#include "base/compiler.h"

#include <linux/filter.h>

/* A bit for each enum ability with a call that, for some arguments, it could kill, trap or suspend.
 * An error is no threat: the collector copes with those. */
unsigned seccomp_filter_threats(const struct sock_filter *code, size_t length);

#endif
