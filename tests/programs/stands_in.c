/* The reader's own program, in the examples of the docs: it ends at once and leaks nothing. */
#include <stdlib.h>

int main(void)
{
    void *volatile block = malloc(100);
    free(block);
    return 0;
}
