/* A pretend web server with a classic bug: its error path forgets to free the request. It knows
 * nothing of Besom. `make demo` runs it twice, and it prints its own memory as it goes. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REQUESTS = 1000000, REPORTS = 5, BODY_BYTES = 1500, MIB_PER_MARK = 10 };

struct request {
    char *path;
    char *body;
};

static struct request *request_read(int number)
{
    struct request *request = malloc(sizeof *request);
    if (!request || !(request->body = malloc(BODY_BYTES)) ||
        asprintf(&request->path, "/%s/%d", number % 4 ? "page" : "missing", number) < 0)
        abort();
    memset(request->body, 'x', BODY_BYTES);
    return request;
}

static void request_free(struct request *request)
{
    free(request->path);
    free(request->body);
    free(request);
}

static bool request_serve(struct request *request)
{
    if (strstr(request->path, "/page/") != request->path)
        return false; /* the leak */
    request_free(request);
    return true;
}

static long resident_mib(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    long resident_pages = strtol(line + strcspn(line, " "), NULL, 10);
    return resident_pages * sysconf(_SC_PAGESIZE) >> 20;
}

static void report(int requests, int served)
{
    long mib = resident_mib();
    printf("  %7d requests, %6d served  %4ld MiB  ", requests, served, mib);
    for (long drawn = 0; drawn <= mib; drawn += MIB_PER_MARK)
        putchar('#');
    putchar('\n');
}

int main(void)
{
    int served = 0;
    for (int number = 1; number <= REQUESTS; number++) {
        served += request_serve(request_read(number)); // NOLINT(clang-analyzer-unix.Malloc)
        if (number % (REQUESTS / REPORTS) == 0)
            report(number, served);
    }
    return 0;
}
