/* Finding the memory limit in mock trees of control groups. Each test has a folder of its own. */
#include "os/cgroup.h"

#include "unit.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static char folder[PATH_MAX / 2];

static int make_folder(void **state)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/besom-cgroup-XXXXXX", parent ? parent : P_tmpdir);
    return !mkdtemp(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static int remove_folder(void **state)
{
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static size_t limit(void)
{
    char membership[PATH_MAX];
    snprintf(membership, sizeof membership, "%s/membership", folder);
    return cgroup_memory_limit(membership, folder);
}

static void lowest_limit_on_the_way_to_the_root_applies(void **state)
{
    write_file("membership", "0::/a/b/c\n");
    write_file("a/b/c/memory.max", "max\n");
    write_file("a/b/c/below/memory.max", "1\n");
    write_file("a/beside/memory.max", "2\n");
    assert_int_equal(limit(), SIZE_MAX);
    write_file("a/b/c/memory.max", "8589934592\n");
    assert_int_equal(limit(), 8589934592);
    write_file("a/memory.max", "3000\n");
    write_file("a/b/memory.max", "4000\n");
    assert_int_equal(limit(), 3000);
    write_file("a/b/memory.high", "2000\n");
    assert_int_equal(limit(), 2000);
}

static void container_sees_its_own_group_as_the_root(void **state)
{
    write_file("memory.max", "5000\n");
    write_file("membership", "0::/\n");
    assert_int_equal(limit(), 5000);
    write_file("membership", "0::/system.slice/pod:with:colons.scope\n");
    assert_int_equal(limit(), 5000);
}

static void version_1_uses_only_the_memory_controller(void **state)
{
    write_file("membership", "5:cpu,cpuacct:/other\n4:blkio,memory:/a/b\n1:name=systemd:/other\n");
    write_file("memory/other/memory.limit_in_bytes", "1\n");
    write_file("memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(limit(), SIZE_MAX);
    write_file("memory/a/memory.limit_in_bytes", "6000\n");
    assert_int_equal(limit(), 6000);
}

static void missing_or_damaged_files_mean_no_limit_and_leave_errno_alone(void **state)
{
    static char long_line[3 * PATH_MAX] = "0::/";
    errno = EDOM;
    assert_int_equal(limit(), SIZE_MAX);
    assert_int_equal(errno, EDOM);
    write_file("membership", "\nnonsense\n0:\n0::\n0::/a\n");
    write_file("a/memory.max", "\n");
    write_file("a/memory.high", "99999999999999999999999\n");
    errno = EDOM;
    assert_int_equal(limit(), SIZE_MAX);
    assert_int_equal(errno, EDOM);
    memset(long_line + 4, 'x', sizeof long_line - 6);
    long_line[sizeof long_line - 2] = '\n';
    write_file("membership", long_line);
    assert_int_equal(limit(), SIZE_MAX);
}

static size_t room(void)
{
    char membership[PATH_MAX];
    snprintf(membership, sizeof membership, "%s/membership", folder);
    return cgroup_memory_room(membership, folder);
}

static void room_is_the_least_of_any_group_and_counts_cached_files(void **state)
{
    write_file("membership", "0::/a/b\n");
    write_file("a/b/memory.current", "300\n");
    assert_int_equal(room(), SIZE_MAX);
    write_file("a/b/memory.max", "1000\n");
    assert_int_equal(room(), 700);
    write_file("a/b/memory.stat", "anon 5\nfile 100\ninactive_file 20\nactive_file 3\n");
    assert_int_equal(room(), 723);
    write_file("a/memory.high", "5000\n");
    write_file("a/memory.current", "4900\n");
    assert_int_equal(room(), 100);
}

static void group_whose_use_is_unknown_has_no_room(void **state)
{
    write_file("membership", "4:memory:/a\n");
    write_file("memory/a/memory.limit_in_bytes", "6000\n");
    assert_int_equal(room(), 0);
    write_file("memory/a/memory.usage_in_bytes", "1000\n");
    assert_int_equal(room(), 5000);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(lowest_limit_on_the_way_to_the_root_applies),
        TEST(room_is_the_least_of_any_group_and_counts_cached_files),
        TEST(group_whose_use_is_unknown_has_no_room),
        TEST(container_sees_its_own_group_as_the_root),
        TEST(version_1_uses_only_the_memory_controller),
        TEST(missing_or_damaged_files_mean_no_limit_and_leave_errno_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
