#include "base/options.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct options parsed;
static char complaint[2048];

/* Parses into a blank `parsed`, and keeps what went to standard error in `complaint`. */
static bool parse(const char *text)
{
    int capture = memfd_create("complaint", 0);
    int saved = dup(STDERR_FILENO);
    fcntl(capture, F_SETFL, O_APPEND); /* or Besom would take it for the program's data */
    dup2(capture, STDERR_FILENO);
    memset(&parsed, 0, sizeof parsed);
    bool good = options_parse(&parsed, text);
    dup2(saved, STDERR_FILENO);
    memset(complaint, 0, sizeof complaint);
    assert_true(pread(capture, complaint, sizeof complaint - 1, 0) >= 0);
    close(saved);
    close(capture);
    assert_int_equal(good, !complaint[0]);
    return good;
}

static void assert_refused(const char *text, const char *explanation)
{
    static const struct options blank;
    assert_false(parse(text));
    assert_non_null(strstr(complaint, explanation));
    assert_string_equal(strchr(complaint, '\n'), "\n");
    assert_memory_equal(&parsed, &blank, sizeof blank);
}

static void every_key_sets_its_field(void **state)
{
    assert_true(parse("free=ignore:growth=50%:limit=1G:markers=3:stress=4K:stats=/s:trace=/t"));
    assert_true(parsed.ignore_free);
    assert_int_equal(parsed.growth, 50);
    assert_int_equal(parsed.limit, GIB);
    assert_int_equal(parsed.markers, 3);
    assert_int_equal(parsed.stress, 4 * KIB);
    assert_string_equal(parsed.stats, "/s");
    assert_string_equal(parsed.trace, "/t");
    assert_true(parse("young=on") && parsed.young);
    assert_true(parse("concurrent=on") && parsed.concurrent);
    assert_true(parse("page_tracking=on") && parsed.page_tracking);
    assert_true(parse("page-tracking=on") && parsed.page_tracking);
    assert_true(parse("verify=on") && parsed.verify);
}

static void colons_commas_and_spaces_separate(void **state)
{
    assert_true(parse(" :young=1,verify=1 growth=7::\tmarkers=2\r\n"));
    assert_true(parsed.young && parsed.verify && parsed.growth == 7 && parsed.markers == 2);
}

static void quotes_protect_a_value(void **state)
{
    assert_true(parse("stats='/a b:c,\"d''s':trace=\"/e f\":growth='5'"));
    assert_string_equal(parsed.stats, "/a b:c,\"d's");
    assert_string_equal(parsed.trace, "/e f");
    assert_int_equal(parsed.growth, 5);
    assert_true(parse("stats=/o'neil"));
    assert_string_equal(parsed.stats, "/o'neil");
}

static void sizes_read_alike(void **state)
{
    const char *spellings[] = {
        "limit=64M",      "limit=64m",    "limit=64MB",    "limit=64MiB",
        "limit=67108864", "limit=65536k", "limit=0.0625G", "limit='64 mb'"
    };
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        assert_true(parse(spellings[index]));
        assert_int_equal(parsed.limit, 64 * MIB);
    }
    assert_true(parse("stress=1M:stress=off:limit=off"));
    assert_true(parsed.stress == 0 && parsed.limit == SIZE_MAX);
}

static void switches_read_alike(void **state)
{
    assert_true(parse("young=1:concurrent=true:verify=YES:page_tracking=On"));
    assert_true(parsed.young && parsed.concurrent && parsed.verify && parsed.page_tracking);
    assert_true(parse("young=1:young=0:concurrent=false:verify=no:page_tracking=off"));
    assert_false(parsed.young || parsed.concurrent || parsed.verify || parsed.page_tracking);
}

static void bad_entry_gets_one_line_and_changes_nothing(void **state)
{
    assert_refused("grwth=5", "unknown option 'grwth'; the options are free, growth,");
    assert_refused("=5", "unknown option ''");
    assert_refused("verify", "verify needs '=' and a value: on or off");
    assert_refused("young=maybe", "young cannot be 'maybe'; use on or off");
    assert_refused("free=off", "honor or ignore");
    assert_refused("growth=0", "from 1 to 100000");
    assert_refused("growth=100001", "from 1 to 100000");
    assert_refused("growth=-5", "'-5'");
    assert_refused("markers=257", "from 1 to 256");
    assert_refused("markers=2x", "'2x'");
    assert_refused("stress=on", "a size");
    assert_refused("stress=", "a size");
    assert_refused("limit=1.5", "a size");
    assert_refused("limit=64Q", "a size");
    assert_refused("limit=16777216T", "a size");
    assert_refused("limit=99999999999999999999", "a size");
    assert_refused("stats='/open", "closing quote");
}

static void entries_after_a_bad_one_still_apply(void **state)
{
    assert_false(parse("bad='x:growth=9':markers=4"));
    assert_true(parsed.growth == 0 && parsed.markers == 4);
}

static void overlong_path_is_refused(void **state)
{
    static char text[2 * PATH_MAX] = "stats=";
    memset(text + strlen(text), '/', PATH_MAX - 1);
    assert_true(parse(text));
    memset(text + strlen(text), '/', 9);
    assert_refused(text, "under 4096 bytes");
}

static void relative_path_survives_a_change_of_directory(void **state)
{
    char directory[] = "/tmp/besom-%p-XXXXXX";
    assert_int_equal(chdir(mkdtemp(directory)), 0);
    char expected[PATH_MAX];
    assert_non_null(getcwd(expected, sizeof expected));
    assert_true(parse("stats=out"));
    assert_int_equal(chdir("/") | rmdir(directory), 0);

    char path[PATH_MAX];
    assert_true(options_expand_path(parsed.stats, path));
    assert_memory_equal(path, expected, strlen(expected));
    assert_string_equal(path + strlen(expected), "/out");
}

static void assert_expands(const char *pattern, const char *before_process, const char *after)
{
    char path[PATH_MAX];
    char expected[PATH_MAX];
    (void)snprintf(expected, sizeof expected, "%s%d%s", before_process, getpid(), after);
    assert_true(options_expand_path(pattern, path));
    assert_string_equal(path, expected);
}

static void only_a_child_of_the_command_adds_its_id(void **state)
{
    char path[PATH_MAX];
    options.first_process = (unsigned)getpid();
    assert_true(options_expand_path("/a", path));
    assert_string_equal(path, "/a");
    assert_expands("/5%%p%x-%p.json", "/5%p%x-", ".json");
    options.first_process++;
    assert_expands("/a", "/a.", "");
    assert_expands("/a-%p", "/a-", "");
    assert_expands("/dev/shm/a", "/dev/shm/a.", "");
    assert_true(options_expand_path("/dev/stderr", path));
    assert_string_equal(path, "/dev/stderr");
    options.first_process = 0;
}

static void environment_overrides_the_defaults(void **state)
{
    setenv(OPTIONS_VARIABLE, "markers=1", 1);
    setenv(OPTIONS_FIRST_PROCESS_VARIABLE, "42", 1);
    setenv(OPTIONS_AUDIT_VARIABLE, "/a b", 1);
    struct options saved = options;
    memset(&options, 0, sizeof options);
    options_load();
    parsed = options;
    options = saved;
    assert_true(parsed.young && parsed.concurrent && parsed.page_tracking && parsed.growth == 100);
    assert_true(parsed.markers == 1 && parsed.first_process == 42);
    assert_string_equal(parsed.audit, "/a b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_sets_its_field),
        cmocka_unit_test(colons_commas_and_spaces_separate),
        cmocka_unit_test(quotes_protect_a_value),
        cmocka_unit_test(sizes_read_alike),
        cmocka_unit_test(switches_read_alike),
        cmocka_unit_test(bad_entry_gets_one_line_and_changes_nothing),
        cmocka_unit_test(entries_after_a_bad_one_still_apply),
        cmocka_unit_test(overlong_path_is_refused),
        cmocka_unit_test(relative_path_survives_a_change_of_directory),
        cmocka_unit_test(only_a_child_of_the_command_adds_its_id),
        cmocka_unit_test(environment_overrides_the_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
