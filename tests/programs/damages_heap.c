/* Makes a heap error. The arguments are a block's size, and then the steps to take with it. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP(name) __attribute__((noinline)) static void name(void)

static char *volatile block, *volatile neighbour, *volatile sink;
static size_t size;

STEP(make)
{
    block = malloc(size);
}

STEP(make_aligned)
{
    block = aligned_alloc(256, size);
}

STEP(release)
{
    free(block);
    sink = NULL;
}

/* Unlike the first, so that the compiler keeps both. */
STEP(release_again)
{
    free(block);
    sink = sink;
}

STEP(release_inside)
{
    free(block + 8);
    sink = NULL;
}

STEP(release_global)
{
    sink = (char *)&size;
    free(sink);
    sink = NULL;
}

/* The neighbour keeps it from growing where it is. */
STEP(move)
{
    neighbour = malloc(size);
    sink = realloc(block, 4 * size + 100000);
}

STEP(grow)
{
    block = realloc(block, ++size);
}

STEP(shrink)
{
    block = realloc(block, --size);
}

STEP(fill)
{
    memset(block, 'x', malloc_usable_size(block));
}

STEP(overrun)
{
    block[size] = 0;
}

STEP(overrun_far)
{
    block[size + 15] = 0;
}

STEP(write_first)
{
    block[0] = 0;
}

STEP(write_last)
{
    block[size - 1] = 'x';
}

STEP(read_first)
{
    if (write(STDOUT_FILENO, block[0] ? "." : ",", 1) != 1)
        exit(99);
}

/* Another block of the size, which would take the slot of one just freed. */
STEP(replace)
{
    sink = malloc(size);
}

/* Past all that the quarantine holds. */
STEP(churn)
{
    for (size_t done = 0; done < 40 << 20; done += size + 16)
        free(malloc(size));
}

STEP(in_child)
{
    if (fork())
        exit(wait(NULL) < 0);
}

STEP(become_true)
{
    execlp("true", "true", NULL);
}

STEP(die)
{
    raise(SIGKILL);
}

#define NAMED(name) \
    {               \
#name, name \
    }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {
        NAMED(make),           NAMED(make_aligned),   NAMED(release),     NAMED(release_again),
        NAMED(release_inside), NAMED(release_global), NAMED(move),        NAMED(grow),
        NAMED(shrink),         NAMED(fill),           NAMED(overrun),     NAMED(overrun_far),
        NAMED(write_first),    NAMED(write_last),     NAMED(read_first),  NAMED(replace),
        NAMED(churn),          NAMED(in_child),       NAMED(become_true), NAMED(die),
    };
    size = strtoul(words[1], NULL, 10);
    for (int word = 2; word < count; word++) {
        size_t index = 0;
        while (strcmp(words[word], steps[index].name) != 0)
            if (++index == sizeof steps / sizeof *steps)
                return 99;
        steps[index].take();
    }
    return 0;
}
