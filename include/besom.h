/* Besom, a conservative garbage collector for C. */
#ifndef BESOM_H
#define BESOM_H

#define BESOM_VERSION "0.1.0"

#endif
