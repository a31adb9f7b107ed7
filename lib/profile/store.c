#include "profile/store.h"

#include "arch/processor.h"
#include "base/message.h"
#include "base/options.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/metadata.h"
#include "os/quiet_write.h"
#include "os/sandbox.h"
#include "os/vector.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FIRST_PIECE_BYTES (16 * KIB)
#define PIECE_BYTES_MOST (4 * MIB)
#define FILE_BYTES_MOST GIB

#define OPEN_FLAGS (O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW)

struct profile_header *store_header;

/* The nearest ancestor's that has a file, until this process has its own. */
static struct profile_header *inherited_header;

static VECTOR(struct range) pieces;
static struct range room; /* the unused end of the last piece */
static size_t file_bytes;
static char path[PATH_MAX];
static struct descriptor file;
static struct stat identity;

/* With %p there is a file for each program, though exec keeps a process's id, and ids recur. */
static long create_beside_others(void)
{
    size_t length = strlen(path);
    for (unsigned number = 2;; number++) {
        long created = raw_syscall(SYS_openat, AT_FDCWD, path, OPEN_FLAGS | O_CREAT | O_EXCL,
                                   S_IRUSR | S_IWUSR);
        if (created != -EEXIST)
            return created;
        if (snprintf(path + length, sizeof path - length, "-%u", number) >= PATH_MAX - (int)length)
            return -ENAMETOOLONG;
    }
}

/* Only a plain file is replaced. It is not emptied, since another process may have it mapped. */
static long create_in_place(void)
{
    struct stat status = { .st_mode = S_IFREG };
    raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
    raw_syscall(SYS_unlinkat, AT_FDCWD, path, 0);
    return raw_syscall(SYS_openat, AT_FDCWD, path, OPEN_FLAGS | O_CREAT | O_EXCL,
                       S_IRUSR | S_IWUSR);
}

static bool has_process_id(const char *pattern)
{
    while ((pattern = strchr(pattern, '%')) && pattern[1] != 'p')
        pattern += pattern[1] == '%' ? 2 : 1;
    return pattern;
}

/* Returns 0 or a negative error number, as do the next two. */
static long create_file(void)
{
    if (!options_expand_path(options.profile, path))
        return -ENAMETOOLONG;
    long created = has_process_id(options.profile) ? create_beside_others() : create_in_place();
    if (created < 0)
        return created;
    raw_syscall(SYS_fstat, created, &identity);
    return descriptor_adopt(&file, created) ? 0 : -EMFILE;
}

/* The program may have closed the descriptor. */
static long reopen_if_closed(void)
{
    if (descriptor_is_open(&file))
        return 0;
    if (descriptor_adopt(&file, raw_syscall(SYS_openat, AT_FDCWD, path, OPEN_FLAGS)) &&
        file.device == identity.st_dev && file.inode == identity.st_ino)
        return 0;
    descriptor_close(&file);
    return -ENOENT;
}

/* Among the metadata a piece is no root. Its zeroes are written first, because a store into a hole
 * would raise SIGBUS on a full disk. */
static long add_piece(size_t size)
{
    if (file_bytes + size > FILE_BYTES_MOST)
        return -EFBIG;
    long error = reopen_if_closed();
    char *place = error ? NULL : metadata_allocate(size);
    struct range piece = { (uintptr_t)place, (uintptr_t)place + size };
    if (!place || !VECTOR_PUSH(pieces, piece))
        return error ? error : -ENOMEM;
    error = quiet_write(file.number, place, size);
    long mapped = error ? error
                        : raw_syscall(SYS_mmap, place, size, PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_FIXED, file.number, file_bytes);
    if (mapped < 0)
        return mapped;
    file_bytes += size;
    room = piece;
    return 0;
}

/* They stay writable: a handler may have forked in the middle of a count. */
static void blank_out_pieces(size_t count)
{
    for (size_t index = 0; index < count; index++)
        raw_syscall(SYS_mmap, pieces.items[index].start, range_size(pieces.items[index]),
                    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memmove(pieces.items, pieces.items + count, (pieces.count - count) * sizeof *pieces.items);
    pieces.count -= count;
}

static void start_header(struct profile_header *header)
{
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    header->version = PROFILE_VERSION;
    header->flags = inherited_header ? PROFILE_FORKED : 0;
    header->id = (uint32_t)raw_syscall(SYS_getpid);
    header->parent = (uint32_t)raw_syscall(SYS_getppid);
    header->started = clock_now();
    header->date = (uint64_t)date.tv_sec * SECOND + (uint64_t)date.tv_nsec;
    header->sample = options.sample;
    header->used = sizeof *header;
    memcpy(header->magic, PROFILE_MAGIC, sizeof header->magic);
    room.start += sizeof *header;
}

/* `besom profile` removes its folder when the first process has ended. */
static void explain(long error)
{
    if (inherited_header)
        __atomic_fetch_add(&inherited_header->lost_children, 1, __ATOMIC_RELAXED);
    else if (error == -EPERM && !sandbox_is_known_to_allow(ABLE_TO_PROFILE))
        message_print("there will be no profile, because a seccomp filter forbids its calls");
    else if (error != -ENOENT || !options.first_process ||
             raw_syscall(SYS_getpid) == options.first_process)
        message_print("cannot write the profile %s: %s", path, strerrordesc_np((int)-error));
}

bool store_open(void)
{
    size_t inherited_count = pieces.count;
    file_bytes = 0;
    long error = sandbox_allows(ABLE_TO_PROFILE) ? create_file() : -EPERM;
    if (!error)
        error = add_piece(size_max(FIRST_PIECE_BYTES, PAGE_BYTES));
    if (error) {
        explain(error);
        return false;
    }
    struct profile_header *header = (struct profile_header *)room.start;
    start_header(header);
    blank_out_pieces(inherited_count);
    store_header = header;
    return true;
}

void store_disown(void)
{
    if (store_header)
        inherited_header = store_header;
    store_header = NULL;
}

static void *take_room(enum profile_type type, size_t size)
{
    struct snapshot_record *record = (struct snapshot_record *)room.start;
    *record = (struct snapshot_record){ type, (uint32_t)size };
    room.start += sizeof *record + size;
    return record + 1;
}

/* After one failure the file may end in part of a piece, so there is no second try. */
static bool grow(void)
{
    if (store_header->flags & PROFILE_FULL)
        return false;
    if (range_size(room))
        take_room(PROFILE_PADDING, range_size(room) - sizeof(struct snapshot_record));
    if (sandbox_is_known_to_allow(ABLE_TO_PROFILE) &&
        add_piece(size_min(file_bytes, PIECE_BYTES_MOST)) == 0)
        return true;
    store_header->flags |= PROFILE_FULL;
    return false;
}

void *store_add(enum profile_type type, size_t size)
{
    size = align_up(size, sizeof(uint64_t));
    while (range_size(room) < sizeof(struct snapshot_record) + size)
        if (!grow())
            return NULL;
    return take_room(type, size);
}

void store_publish(void)
{
    __atomic_store_n(&store_header->used, file_bytes - range_size(room), __ATOMIC_RELEASE);
}
