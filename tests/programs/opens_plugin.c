/* Opens the library in its first argument, runs its second as a shell command, leaves the working
 * directory, and only then calls the library. With a third, the main thread has ended by then. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t main_thread;
static void (*lose)(void);

static void *call_when_alone(void *unused)
{
    pthread_join(main_thread, NULL);
    /* The kernel may still be taking the thread apart. */
    for (char link[1]; readlink("/proc/self/exe", link, sizeof link) > 0;)
        usleep(1000);
    lose();
    exit(0);
    return unused;
}

int main(int count, char **arguments)
{
    lose = (void (*)(void))dlsym(dlopen(arguments[1], RTLD_NOW), "lose");
    if (system(arguments[2]) != 0 || chdir("/") != 0)
        return 9;
    if (count == 3) {
        lose();
        return 0;
    }
    pthread_t thread;
    main_thread = pthread_self();
    pthread_create(&thread, NULL, call_when_alone, NULL);
    pthread_exit(NULL);
}
