#include "leaks/leak_parcel.h"

#include "support/support.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_BYTES_MOST (64 * MIB)

static struct parcel *parcel_with(struct parcels *arriving, uint64_t serial)
{
    for (size_t index = 0; index < arriving->count; index++)
        if (arriving->items[index].serial == serial)
            return &arriving->items[index];
    ARRAY_APPEND(arriving, (struct parcel){ .serial = serial });
    return &arriving->items[arriving->count - 1];
}

void parcels_extend(struct parcels *arriving, uint64_t serial, const char *bytes, size_t size)
{
    struct parcel *parcel = parcel_with(arriving, serial);
    struct file_contents *contents = &parcel->contents;
    if (contents->size + size >= parcel->room) {
        parcel->room = 2 * (contents->size + size) + 1;
        contents->bytes = must_have(realloc(contents->bytes, parcel->room));
    }
    memcpy(contents->bytes + contents->size, bytes, size);
    contents->size += size;
}

/* With a full disk, or a limit on file size, it stays in memory. */
static void put_away(struct parcel *parcel, size_t number)
{
    char *path = text_format("%s/%zu", scratch_directory(), number);
    FILE *file = fopen(path, "wxe");
    bool is_written = file && fchmod(fileno(file), S_IRUSR | S_IWUSR) == 0 &&
                      fwrite(parcel->contents.bytes, parcel->contents.size, 1, file) == 1;
    if (file && fclose(file) == 0 && is_written) {
        free(parcel->contents.bytes);
        parcel->contents.bytes = NULL;
        parcel->path = path;
    } else {
        unlink(path);
        free(path);
    }
}

struct parcel parcels_finish(struct parcels *arriving, uint64_t serial)
{
    static size_t finished_bytes;
    struct parcel *place = parcel_with(arriving, serial);
    struct parcel parcel = *place;
    *place = arriving->items[--arriving->count];
    finished_bytes += parcel.contents.size;
    if (finished_bytes > KEPT_BYTES_MOST && parcel.contents.size)
        put_away(&parcel, finished_bytes);
    return parcel;
}

struct file_contents parcel_open(struct parcel *parcel)
{
    if (parcel->path && !parcel->contents.bytes)
        parcel->contents = file_read(parcel->path);
    return parcel->contents;
}

void parcel_free(struct parcel *parcel)
{
    free(parcel->contents.bytes);
    free(parcel->path);
    *parcel = (struct parcel){ 0 };
}

void parcels_free(struct parcels *parcels)
{
    for (size_t index = 0; index < parcels->count; index++)
        parcel_free(&parcels->items[index]);
    free(parcels->items);
    *parcels = (struct parcels){ 0 };
}
