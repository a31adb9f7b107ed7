/* The unwinder, against the return addresses that the compiler knows. */
#include "os/unwind.h"

#include "arch/call_on_stack.h"
#include "arch/processor.h"
#include "unit.h"

#include <alloca.h>

enum { DEPTH_MOST = 40 };

static uintptr_t returns[DEPTH_MOST + 1];
static size_t depth;
static struct generator random_choices;

static void *check(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                   uintptr_t spill)
{
    const struct range stack = { spill, UINTPTR_MAX };
    struct frame frame = frame_of_spill(spill);
    struct frame confined = frame;
    assert_int_equal(unwind_step(&confined, (struct range){ spill, spill }), UNWIND_UNKNOWN);
    for (size_t level = depth; level-- > 0;) {
        struct frame by_rule = frame;
        struct unwind_rule rule;
        assert_int_equal(unwind_find_rule(frame.instruction, &rule), UNWIND_STEPPED);
        unwind_by_rule(&by_rule, rule);
        assert_int_equal(unwind_step(&frame, stack), UNWIND_STEPPED);
        assert_int_equal(frame.instruction + 1, returns[level]);
        assert_int_equal(by_rule.instruction, frame.instruction);
        assert_int_equal(by_rule.stack_pointer, frame.stack_pointer);
    }
    enum unwind_result result;
    while ((result = unwind_step(&frame, stack)) == UNWIND_STEPPED)
        continue;
    assert_int_equal(result, UNWIND_OUTERMOST);
    return NULL;
}

static void fixed_frame(void);
static void variable_frame(void);

static ALWAYS_INLINE void descend(volatile char *local, void *return_address)
{
    returns[depth++] = (uintptr_t)return_address;
    if (depth == DEPTH_MOST || random_below(&random_choices, 10) == 0)
        call_with_spill(0, 0, 0, 0, check);
    else
        (random_below(&random_choices, 2) ? fixed_frame : variable_frame)();
    *local = 0;
    depth--;
}

static NOINLINE void fixed_frame(void)
{
    volatile char local[300];
    descend(local, __builtin_return_address(0));
}

static NOINLINE void variable_frame(void)
{
    descend(alloca(1 + random_below(&random_choices, 5000)), __builtin_return_address(0));
}

static void walks_any_mix_of_frames_to_the_outermost(void **state)
{
    random_choices = generator_seeded();
    for (size_t round = 0; round < scaled(300); round++)
        fixed_frame();
}

static void gives_up_outside_any_object(void **state)
{
    struct frame frame = { .instruction = PAGE_BYTES, .stack_pointer = (uintptr_t)&frame };
    assert_int_equal(unwind_step(&frame, (struct range){ 0, UINTPTR_MAX }), UNWIND_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_any_mix_of_frames_to_the_outermost),
        cmocka_unit_test(gives_up_outside_any_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
