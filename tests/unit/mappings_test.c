/* Reading the kernel's list of mappings. */
#include "os/mappings.h"

#include "arch/processor.h"
#include "unit.h"

#include <sys/mman.h>

static void range_and_protection_are_read(void **state)
{
    struct mapping mapping = mapping_parse("7f0abcdef000-7f0abce12000 r-xp 00026000 fe:01 42 /a");
    assert_int_equal(mapping.range.start, 0x7f0abcdef000);
    assert_int_equal(mapping.range.end, 0x7f0abce12000);
    assert_int_equal(mapping.protection, PROT_READ | PROT_EXEC);
    mapping = mapping_parse("ffffffffff600000-ffffffffff601000 -w-p 00000000 00:00 0");
    assert_int_equal(mapping.range.end, 0xffffffffff601000);
    assert_int_equal(mapping.protection, PROT_WRITE);
}

static void name_and_sharing_decide_the_type(void **state)
{
    static const struct {
        char sharing;
        enum mapping_type type;
        const char *name;
    } examples[] = {
        { 'p', MAPPING_ANONYMOUS, "" },
        { 'p', MAPPING_ANONYMOUS, "[heap]" },
        { 'p', MAPPING_ANONYMOUS, "[stack]" },
        { 'p', MAPPING_ANONYMOUS, "[anon:arena /dev/x]" },
        { 'p', MAPPING_PRIVATE_FILE, "/usr/lib/libc.so.6" },
        { 'p', MAPPING_PRIVATE_FILE, "/home/a b/[vdso] (deleted)" },
        { 'p', MAPPING_PRIVATE_FILE, "/devices/lib.so" },
        { 'p', MAPPING_PRIVATE_FILE, "/dev/zero" },
        { 'p', MAPPING_PRIVATE_FILE, "/dev/shm/plugin.so" },
        { 's', MAPPING_SHARED_MEMORY, "/dev/zero (deleted)" },
        { 's', MAPPING_SHARED_MEMORY, "/dev/shm/table" },
        { 's', MAPPING_SHARED_MEMORY, "/memfd:table (deleted)" },
        { 's', MAPPING_SHARED_MEMORY, "/SYSV00000000 (deleted)" },
        { 's', MAPPING_SHARED_MEMORY, "/anon_hugepage (deleted)" },
        { 's', MAPPING_SHARED_MEMORY, "[anon_shmem:table]" },
        { 's', MAPPING_SHARED_FILE, "/var/lib/data.db" },
        { 's', MAPPING_RING, "anon_inode:[io_uring]" },
        { 's', MAPPING_SPECIAL, "/dev/dri/card0" },
        { 'p', MAPPING_SPECIAL, "/dev/mem" },
        { 'p', MAPPING_SPECIAL, "[vvar]" },
        { 'p', MAPPING_SPECIAL, "[vvar_vclock]" },
        { 'p', MAPPING_SPECIAL, "[vdso]" },
        { 'p', MAPPING_SPECIAL, "[vsyscall]" },
        { 'p', MAPPING_SPECIAL, "[uprobes]" },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        char line[200];
        snprintf(line, sizeof line, "1000-2000 rw-%c 00000000 00:0f 1057       %s",
                 examples[i].sharing, examples[i].name);
        if (mapping_parse(line).type != examples[i].type)
            fail_msg("type %d for: %s", mapping_parse(line).type, line);
    }
}

static void list_longer_than_one_read_is_complete_and_in_order(void **state)
{
    enum { PAGES = 1001 };
    static mapping_list list;
    char *pages = mmap(NULL, PAGES * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 1; i < PAGES; i += 2)
        assert_int_equal(mprotect(pages + i * PAGE_BYTES, PAGE_BYTES, PROT_READ), 0);
    assert_true(mappings_read(&list, false));
    uintptr_t next = (uintptr_t)pages + PAGE_BYTES;
    for (size_t i = 0; i < list.count; i++) {
        const struct mapping *mapping = &list.items[i];
        if (mapping->range.start == next && next < (uintptr_t)pages + PAGES * PAGE_BYTES &&
            mapping->protection == PROT_READ)
            next = mapping->range.end + PAGE_BYTES;
    }
    assert_int_equal(next, pages + PAGES * PAGE_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(range_and_protection_are_read),
        cmocka_unit_test(name_and_sharing_decide_the_type),
        cmocka_unit_test(list_longer_than_one_read_is_complete_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
