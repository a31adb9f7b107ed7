#ifndef BESOM_COMMAND_PRELOAD_H
#define BESOM_COMMAND_PRELOAD_H

/* Puts the library that belongs to this command at the front of LD_PRELOAD. */
void preload_library(void);

/* After that: adds Besom's libgc if the program needs libgc, or says why it cannot. */
void preload_libgc_layer(const char *name);

#endif
