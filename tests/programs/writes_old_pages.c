/* Stores the only pointers to young blocks into old memory, with no barrier, as an unmodified
 * program does. Each scenario upsets page tracking in its own way between the stores and the young
 * collection that must find them. It prints whether pages were being tracked before that. */
#include "harness.h"

#include "cases/young.h"
#include "failing_calls.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#undef BLOCK_SIZE /* the kernel's headers hide the harness's */

enum {
    PLACES = 3,
    SLOTS = 256,
    SLOT_BYTES = 8192,
    ROUNDS = 4,
    NOBODY = 65534,
    PAGEMAP_SCAN_REQUEST = 0xc0606610 & 0xffff, /* without its size and direction */
};

/* Each slot is on a page of its own: in a small block, a large block, or a mapping. */
static char *places[PLACES][SLOTS];
static hidden young[PLACES][SLOTS], garbage[SLOTS];
static void (*store)(void **slot, void *pointer);

static void store_plainly(void **slot, void *pointer)
{
    *slot = pointer;
}

static void build_old_memory(void)
{
    size_t size = (size_t)SLOTS * SLOT_BYTES;
    char *large = memset(must_alloc(size), 0, size);
    char *mapping = memset(map_anonymous(size), 0, size);
    for (size_t i = 0; i < SLOTS; i++) {
        places[0][i] = memset(must_alloc(SLOT_BYTES), 0, SLOT_BYTES);
        places[1][i] = large + i * SLOT_BYTES;
        places[2][i] = mapping + i * SLOT_BYTES;
    }
    store = store_plainly;
    make_heap_worth_tracking();
    collect_full();
    collect_young();
    collect_young();
}

static bool is_write_protected(const void *address)
{
    uint64_t entry = 0;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    CHECK(pread(pagemap, &entry, sizeof entry, (off_t)((uintptr_t)address / PAGE * 8)) == 8);
    close(pagemap);
    return entry >> 57 & 1;
}

/* Each round writes other pages, and leaves most alone. */
NOINLINE static void store_young_blocks(size_t round)
{
    besom_disable();
    for (size_t i = round; i < SLOTS; i += ROUNDS) {
        for (size_t place = 0; place < PLACES; place++) {
            young[place][i] = hide(block_new(i));
            /* In the mapping, a pointer to its start would also keep the block before it. */
            store((void **)places[place][i], (char *)reveal(young[place][i]) + 1);
        }
        garbage[i] = hide(must_alloc(2 * BLOCK_SIZE));
    }
    besom_enable();
}

NOINLINE static void check_young_blocks(size_t round)
{
    size_t reclaimed = 0;
    for (size_t i = round; i < SLOTS; i += ROUNDS) {
        for (size_t place = 0; place < PLACES; place++) {
            if (!is_allocated(young[place][i]))
                fail("round %zu lost the block in slot %zu of place %zu", round, i, place);
            block_check(*(char **)places[place][i] - 1, i);
        }
        reclaimed += !is_allocated(garbage[i]);
    }
    CHECK(reclaimed > SLOTS / ROUNDS / 2);
}

static void run_rounds(action *upset)
{
    build_old_memory();
    size_t tracked = 0;
    for (size_t place = 0; place < PLACES; place++)
        tracked += is_write_protected(places[place][SLOTS / 2]);
    printf("tracked %zu\n", tracked);
    fflush(stdout);
    for (size_t round = 0; round < ROUNDS; round++) {
        store_young_blocks(round);
        if (round == 1)
            upset();
        collect_young();
        check_young_blocks(round);
    }
    CHECK(statistics().collections_skipped == 0);
}

static void forbid_userfaultfd(void)
{
    make_call_fail(SYS_userfaultfd, EPERM);
}

static void forbid_pagemap_scan(void)
{
    make_some_calls_fail(SYS_ioctl, 0xffff, PAGEMAP_SCAN_REQUEST, ENOTTY);
}

static void forbid_every_ioctl(void)
{
    make_call_fail(SYS_ioctl, EPERM);
}

static void forbid_reading_by_copy(void)
{
    make_call_fail(SYS_process_vm_readv, EPERM);
}

static void close_descriptors(void)
{
    closefrom(3);
}

static void close_descriptors_for_good(void)
{
    forbid_userfaultfd();
    close_descriptors();
}

/* Another process's pagemap answers the same questions as Besom's own did, but wrongly. */
static void reuse_descriptors(void)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/pagemap", child);
    int impostor = open(path, O_RDONLY);
    if (impostor < 0)
        unavailable(path);
    for (int number = 3; number < 1024; number++)
        if (fcntl(number, F_GETFD) >= 0)
            CHECK(dup2(impostor, number) == number);

    void **table = map_anonymous(PAGE); /* which the child does not have */
    blocks_new(table);
    collect_young();
    make_garbage(MB);
    blocks_check(table);
}

static void drop_privileges(void)
{
    if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        unavailable("setuid");
}

static void drop_privileges_and_descriptors(void)
{
    drop_privileges();
    close_descriptors();
}

static void let_a_child_collect(pid_t child)
{
    CHECK(child >= 0);
    if (child == 0) {
        for (size_t round = 1; round < ROUNDS; round++) {
            if (round > 1)
                store_young_blocks(round);
            scrub();
            CHECK(besom_collect_young() == 0);
            check_young_blocks(round);
        }
        _exit(0);
    }
    expect_exit(child, 0);
}

static void fork_a_child(void)
{
    let_a_child_collect(fork());
}

static void fork_a_child_without_handlers(void)
{
    let_a_child_collect(_Fork());
}

static void move_the_mapping(void)
{
    size_t size = (size_t)SLOTS * SLOT_BYTES;
    char *moved = map_anonymous(size);
    CHECK(mremap(places[2][0], size, size, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == moved);
    for (size_t i = 0; i < SLOTS; i++)
        places[2][i] = moved + i * SLOT_BYTES;
}

static struct {
    int ring, file;
    struct io_uring_params layout;
    char *queues;
    struct io_uring_sqe *request;
} uring;

/* The kernel writes a fixed buffer through its own mapping, which leaves the page table alone. */
static void store_through_fixed_buffer(void **slot, void *pointer)
{
    size_t index = (size_t)((char *)slot - places[1][0]) / SLOT_BYTES;
    if (index >= SLOTS) {
        *slot = pointer;
        return;
    }
    CHECK(pwrite(uring.file, &pointer, sizeof pointer, 0) == sizeof pointer);
    *uring.request = (struct io_uring_sqe){ .opcode = IORING_OP_READ_FIXED,
                                            .fd = uring.file,
                                            .addr = (uintptr_t)slot,
                                            .len = sizeof pointer };
    ++*(_Atomic unsigned *)(uring.queues + uring.layout.sq_off.tail);
    CHECK(syscall(SYS_io_uring_enter, uring.ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    ++*(_Atomic unsigned *)(uring.queues + uring.layout.cq_off.head);
    CHECK(*slot == pointer);
}

static void *map_ring(off_t part)
{
    void *mapping = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, uring.ring, part);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

static void register_a_fixed_buffer(void)
{
    struct iovec buffer = { places[1][0], (size_t)SLOTS * SLOT_BYTES };
    uring.ring = (int)syscall(SYS_io_uring_setup, 1, &uring.layout);
    if (uring.ring < 0 ||
        syscall(SYS_io_uring_register, uring.ring, IORING_REGISTER_BUFFERS, &buffer, 1) != 0)
        unavailable("io_uring");
    uring.queues = map_ring(IORING_OFF_SQ_RING);
    uring.request = map_ring(IORING_OFF_SQES);
    uring.file = memfd_create("pointer", 0);
    store = store_through_fixed_buffer;
}

static void probe_kernel(void)
{
    const uint64_t protect_asynchronously = 1 << 15;
    struct uffdio_api api = { .api = UFFD_API, .features = protect_asynchronously };
    int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    printf("tracks %d\n", faults >= 0 && ioctl(faults, UFFDIO_API, &api) == 0);
}

static void nothing(void)
{
}

/* The argument is an upset's name. With "first:" before it, that comes before any collection. */
int main(int argc, char **argv)
{
    const struct scenario upsets[] = {
        SCENARIO(nothing),
        SCENARIO(forbid_userfaultfd),
        SCENARIO(forbid_pagemap_scan),
        SCENARIO(forbid_every_ioctl),
        SCENARIO(forbid_reading_by_copy),
        SCENARIO(close_descriptors),
        SCENARIO(close_descriptors_for_good),
        SCENARIO(reuse_descriptors),
        SCENARIO(drop_privileges),
        SCENARIO(drop_privileges_and_descriptors),
        SCENARIO(fork_a_child),
        SCENARIO(fork_a_child_without_handlers),
        SCENARIO(move_the_mapping),
        SCENARIO(register_a_fixed_buffer),
        SCENARIO(probe_kernel),
    };
    CHECK(argc == 2);
    const char *colon = strchr(argv[1], ':');
    action *upset = find_scenario(colon ? colon + 1 : argv[1], upsets, COUNT(upsets));
    if (colon || upset == probe_kernel)
        upset();
    if (upset != probe_kernel)
        run_rounds(colon ? nothing : upset);
    fflush(stdout);
    return pass();
}
