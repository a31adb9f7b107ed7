#include "os/emulator.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/proc_text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum answer { UNASKED, NO, YES };

/* Whoever sets one, it is the same and publishes nothing. */
static enum answer is_present, shares_page_size;

/* The files of /proc have no size, but the emulator hands out a copy of this one. */
static bool maps_are_a_copy(void)
{
    struct stat status = { 0 };
    long file = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    raw_syscall(SYS_fstat, file, &status);
    raw_syscall(SYS_close, file);
    return status.st_size > 0;
}

/* Linux refuses unknown advice even for no pages, so there one quick call settles it. */
bool emulator_is_present(void)
{
    if (LOAD_RELAXED(is_present) == UNASKED)
        STORE_RELAXED(is_present,
                      raw_syscall(SYS_madvise, 0, 0, -1) == 0 && maps_are_a_copy() ? YES : NO);
    return LOAD_RELAXED(is_present) == YES;
}

/* It makes that list from the main thread's, and QEMU 10 crashes if that is empty. The flag is set
 * before the thread lets go of the mappings. */
bool emulator_can_list_mappings(void)
{
    char path[PROC_PATH_BYTES];
    char text[STAT_BYTES];
    proc_path(path, TASK_DIRECTORY, (unsigned)raw_syscall(SYS_getpid), "/stat");
    return proc_read_start(path, text, sizeof text) &&
           !(proc_stat_field(text, FLAGS_FIELD) & FLAG_EXITING);
}

/* Two pages of the first stack must get just two answers. */
static bool mincore_counts_right(void)
{
    enum { UNANSWERED = 0xff };
    uint8_t answers[2 * PAGE_BYTES_MOST / PAGE_BYTES_LEAST + 1];
    memset(answers, UNANSWERED, sizeof answers);
    uintptr_t stack = align_down(getauxval(AT_RANDOM), PAGE_BYTES) - PAGE_BYTES;
    return raw_syscall(SYS_mincore, stack, 2 * PAGE_BYTES, answers) == 0 &&
           answers[1] != UNANSWERED && answers[2] == UNANSWERED;
}

bool emulator_shares_page_size(void)
{
    if (LOAD_RELAXED(shares_page_size) == UNASKED)
        STORE_RELAXED(shares_page_size,
                      !emulator_is_present() || mincore_counts_right() ? YES : NO);
    return LOAD_RELAXED(shares_page_size) == YES;
}
