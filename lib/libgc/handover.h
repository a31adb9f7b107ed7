/* What the command and the libgc layer agree on. */
#ifndef BESOM_LIBGC_HANDOVER_H
#define BESOM_LIBGC_HANDOVER_H

#define LIBGC_SONAME "libgc.so.1"

/* The command preloads the layer only into a program that it has found to use libgc. This
 * variable holds what LD_PRELOAD is to be for that program's children. */
#define CHILD_PRELOAD_VARIABLE "BESOM_CHILD_PRELOAD"

#endif
