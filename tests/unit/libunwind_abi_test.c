/* What Besom declares of libunwind, against libunwind's own header. */
#include "leaks/libunwind_abi.h"

#include "unit.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)

static void the_declarations_agree_with_the_header(void **state)
{
    assert_int_equal(LIBUNWIND_CACHE_NONE, UNW_CACHE_NONE);
    assert_int_equal(LIBUNWIND_INVALID, UNW_EINVAL);
    assert_int_equal(LIBUNWIND_INSTRUCTION, UNW_REG_IP);
    assert_true(sizeof(struct libunwind_cursor) >= sizeof(unw_cursor_t));
    assert_true(sizeof(ucontext_t) >= sizeof(unw_context_t));
    assert_int_equal(offsetof(ucontext_t, uc_mcontext), offsetof(unw_context_t, uc_mcontext));
    assert_int_equal(offsetof(struct libunwind_accessors, access_memory),
                     offsetof(unw_accessors_t, access_mem));
    assert_string_equal(LIBUNWIND_ANY "get_accessors", SYMBOL(unw_get_accessors));
    assert_string_equal(LIBUNWIND_LOCAL "local_addr_space", SYMBOL(unw_local_addr_space));
    assert_string_equal(LIBUNWIND_LOCAL "set_caching_policy", SYMBOL(unw_set_caching_policy));
    assert_string_equal(LIBUNWIND_LOCAL "init_local", SYMBOL(unw_init_local));
    assert_string_equal(LIBUNWIND_LOCAL "step", SYMBOL(unw_step));
    assert_string_equal(LIBUNWIND_LOCAL "get_reg", SYMBOL(unw_get_reg));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_declarations_agree_with_the_header) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
