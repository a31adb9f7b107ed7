/* A library that loses a block of SIZE bytes, from a frame whose size depends on that. */
#include <stdlib.h>

#ifndef SIZE
#define SIZE 200
#endif

void lose(void)
{
    void *volatile frame[SIZE];
    frame[0] = malloc(SIZE);
    frame[0] = NULL;
}
