/* A small web shop, with reference-counted objects and two planted bugs. It knows nothing of Besom.
 * docs/leak-hunt.md finds the bugs without reading this file, so no comment here gives them away.
 *
 *   shop_service SOCKET    serves HTTP on a Unix socket until it is killed
 *   GET /item/NAME         the page of an item
 *   GET /status            how much it has served, and its memory */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { BUFFER_BYTES = 32768, PATH_BYTES = 100, PAGE_BYTES = 400, CACHE_BUCKETS = 1024 };

/* Counted objects. Each starts with this header. */

struct object {
    long count;
    void (*finish)(void *object); /* releases what it holds; may be NULL */
};

static void *object_new(size_t size, void (*finish)(void *object))
{
    struct object *object = calloc(1, size);
    if (!object)
        errx(EXIT_FAILURE, "out of memory");
    *object = (struct object){ .count = 1, .finish = finish };
    return object;
}

static void *retain(void *object)
{
    ((struct object *)object)->count++;
    return object;
}

static void release(void *reference)
{
    struct object *object = reference;
    if (!object || --object->count > 0)
        return;
    if (object->finish)
        object->finish(object);
    free(object);
}

/* Pages, and a cache of them. */

struct page {
    struct object object;
    char text[PAGE_BYTES];
};

struct cache_entry {
    struct object object;
    struct cache_entry *next;
    struct page *page;
    char path[PATH_BYTES];
};

static struct cache_entry *page_cache[CACHE_BUCKETS];
static long pages_cached, items_served;

static struct cache_entry **cache_bucket(const char *path)
{
    size_t hash = 0;
    for (; *path; path++)
        hash = 31 * hash + (unsigned char)*path;
    return &page_cache[hash % CACHE_BUCKETS];
}

static struct page *cache_find(const char *path)
{
    for (struct cache_entry *entry = *cache_bucket(path); entry; entry = entry->next) {
        if (strcmp(entry->path, path) == 0)
            return retain(entry->page);
    }
    return NULL;
}

static void cache_insert(const char *path, struct page *page)
{
    struct cache_entry *entry = object_new(sizeof *entry, NULL);
    snprintf(entry->path, sizeof entry->path, "%s", path);
    entry->page = retain(page);
    entry->next = *cache_bucket(path);
    *cache_bucket(path) = entry;
    pages_cached++;
}

static struct page *render_item(const char *name)
{
    struct page *page = object_new(sizeof *page, NULL);
    snprintf(page->text, sizeof page->text, "%.*s: in stock\n", (int)strcspn(name, "?"), name);
    return page;
}

static struct page *item_page(const char *path)
{
    struct page *page = cache_find(path);
    if (!page) {
        page = render_item(path + strlen("/item/"));
        cache_insert(path, page);
    }
    items_served++;
    return page;
}

static double resident_mib(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        err(EXIT_FAILURE, "cannot read /proc/self/statm");
    fclose(file);
    return strtod(line + strcspn(line, " "), NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

static struct page *status_page(void)
{
    struct page *page = object_new(sizeof *page, NULL);
    snprintf(page->text, sizeof page->text, "%ld served, %ld cached, %.1f MiB resident\n",
             items_served, pages_cached, resident_mib());
    return page;
}

/* Connections and their requests. */

struct connection {
    struct object object;
    struct request *request;
    int socket;
    char buffer[BUFFER_BYTES];
};

struct request {
    struct object object;
    struct connection *connection;
    char path[PATH_BYTES];
};

static void connection_finish(void *connection)
{
    release(((struct connection *)connection)->request);
}

static void request_finish(void *request)
{
    release(((struct request *)request)->connection);
}

static struct connection *connection_new(int client)
{
    struct connection *connection = object_new(sizeof *connection, connection_finish);
    connection->socket = client;
    memset(connection->buffer, 0, sizeof connection->buffer);
    return connection;
}

/* The path stays empty if the request makes no sense. */
static struct request *request_read(struct connection *connection)
{
    char *text = connection->buffer;
    for (size_t filled = 0; !strstr(text, "\r\n\r\n");) {
        ssize_t got = read(connection->socket, text + filled, BUFFER_BYTES - 1 - filled);
        if (got <= 0)
            break;
        filled += (size_t)got;
    }
    struct request *request = object_new(sizeof *request, request_finish);
    request->connection = retain(connection);
    sscanf(text, "GET %99s", request->path);
    return request;
}

static void request_answer(struct request *request)
{
    struct page *page = NULL;
    if (strncmp(request->path, "/item/", strlen("/item/")) == 0)
        page = item_page(request->path);
    else if (strcmp(request->path, "/status") == 0)
        page = status_page();

    struct connection *connection = request->connection;
    int length = snprintf(connection->buffer, BUFFER_BYTES, "HTTP/1.0 %s\r\n\r\n%s",
                          page ? "200 OK" : "404 Not Found", page ? page->text : "not found\n");
    send(connection->socket, connection->buffer, (size_t)length, MSG_NOSIGNAL);
    release(page);
}

/* Not inlined, so that main's registers keep no pointer to the last connection while it waits. */
static __attribute__((noinline)) void serve(int client)
{
    struct connection *connection = connection_new(client);
    connection->request = request_read(connection);
    request_answer(connection->request);
    release(connection);
}

static int listen_at(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (strlen(path) >= sizeof address.sun_path)
        errx(EXIT_FAILURE, "%s is too long for the path of a socket", path);
    memcpy(address.sun_path, path, strlen(path));

    struct stat status;
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path); /* an earlier run left it */
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        err(EXIT_FAILURE, "cannot listen at %s", path);
    return listener;
}

int main(int count, char **arguments)
{
    if (count != 2 || arguments[1][0] == '-')
        errx(EXIT_FAILURE, "give the path of the socket to serve on, such as shop.sock");
    int listener = listen_at(arguments[1]);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        serve(client);
        close(client);
    }
    err(EXIT_FAILURE, "cannot accept a connection");
}
