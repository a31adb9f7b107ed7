/* meets_filter inherited|installed NUMBER...
 * Leaks, with threads, shared memory and a moving block, under a seccomp filter that kills for
 * those system calls. Prints what the collector managed. */
#include "harness.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void *volatile live[4096];

static void kill_for(char **numbers)
{
    struct sock_filter code[64] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                             offsetof(struct seccomp_data, nr)) };
    unsigned short length = 1;
    for (; *numbers; numbers++) {
        code[length++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(*numbers), 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ length, code }) == 0);
}

static void notice_child(int number)
{
    fail("SIGCHLD came");
}

static void leak(bool has_thread)
{
    void **shared = mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    blocks_new(shared);
    if (has_thread) {
        spawn(hold_and_park, NULL);
        await(&parked);
    }
    void *moving = memset(must_alloc(5 * MB), 0x5d, 5 * MB);
    for (size_t i = 0; i < COUNT(live); i++)
        live[i] = memset(must_alloc(6000), 0x5d, 6000);
    live[0] = must_alloc(MB);
    live[1] = realloc(moving, 50 * MB);
    collect_full();
    scrub();
    make_garbage(240 * MB);
    blocks_check(shared);
    struct besom_stats now = statistics();
    printf("reclaimed_mib %lu\nconcurrent %lu\nskipped %lu\n", now.reclaimed_bytes >> 20,
           now.collections_concurrent, now.collections_skipped);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        kill_for(argv + 2);
    if (argc > 1 && strcmp(argv[1], "inherited") == 0)
        CHECK(execl(argv[0], argv[0], NULL) == 0);
    signal(SIGCHLD, notice_child);
    leak(!getenv("ALONE"));
    fflush(stdout);
    return pass();
}
