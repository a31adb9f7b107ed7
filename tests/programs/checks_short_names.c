/* Prints the short form of each symbol on its standard input. */
#include "symbols/readable_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        char *name = name_shorten(line);
        puts(name);
        free(name);
    }
    free(line);
    return 0;
}
