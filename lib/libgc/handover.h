/* The command preloads the layer only into a program that it has found to need nothing more. This
 * variable holds what LD_PRELOAD is to be for that program's children. */
#ifndef BESOM_LIBGC_HANDOVER_H
#define BESOM_LIBGC_HANDOVER_H

#define CHILD_PRELOAD_VARIABLE "BESOM_CHILD_PRELOAD"

#endif
