/* Heap profiling: an observer that counts each allocation and free by stack, in a mapped file. */
#ifndef BESOM_PROFILE_PROFILE_H
#define BESOM_PROFILE_PROFILE_H

/* At start-up, under the option `profile`. It allocates nothing. */
void profile_observe(void);

/* In the child of a fork, once the sites are reset. Each process has a profile of its own. */
void profile_reset_after_fork(void);

#endif
