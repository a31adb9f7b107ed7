/* Prints each argument as the command's labels for bytes, nanoseconds and four-hundredths. */
#include "support/units.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    for (int index = 1; index < count; index++) {
        long number = strtol(arguments[index], NULL, 10);
        printf("%s,%s,%s\n", bytes_label((double)number).text, duration_label(number).text,
               percent_label((double)number / 400).text);
    }
    return 0;
}
