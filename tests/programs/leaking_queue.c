/* A queue that forgets to free what it has dealt with. Every old node leads to all
 * the later ones, so one stale pointer anywhere would keep everything.
 * With an argument it runs on a second thread. Prints its peak memory in MiB. */
#include "harness.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 8000000, WAITING = 1000 };

struct node {
    struct node *next;
    long number;
    char payload[48];
};

static void *run_queue(void *unused)
{
    struct node *head = calloc(1, sizeof *head);
    struct node *tail = head;
    for (long number = 1; number <= NODES; number++) {
        tail = tail->next = malloc(sizeof *tail);
        *tail = (struct node){ .number = number };
        if (number > WAITING && (head = head->next)->number != number - WAITING)
            abort();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc == 1)
        run_queue(NULL);
    else if (pthread_create(&thread, NULL, run_queue, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
    printf("%zu\n", process_status("VmHWM") / 1024);
    return 0;
}
