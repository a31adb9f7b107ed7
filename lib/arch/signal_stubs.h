/* A row of entry points that differ only in the index that they pass on. */
#ifndef BESOM_ARCH_SIGNAL_STUBS_H
#define BESOM_ARCH_SIGNAL_STUBS_H

#define SIGNAL_STUB_COUNT 256
#define SIGNAL_STUB_BYTES 16

#ifndef __ASSEMBLER__

#include <signal.h>

extern const char signal_stubs[SIGNAL_STUB_COUNT * SIGNAL_STUB_BYTES];

/* Every stub jumps here; the user of the stubs defines it. `kernel_context` equals `context` only
 * if the kernel entered the stub, and not another handler that chains to it. */
void signal_stub_entered(int number, siginfo_t *info, void *context, unsigned index,
                         const void *kernel_context);

#endif
#endif
