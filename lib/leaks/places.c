#include "leaks/places.h"

#include "arch/signal_context.h"
#include "leaks/crash_stack.h"
#include "leaks/modules.h"
#include "leaks/spare_stacks.h"
#include "leaks/thread_descriptors.h"
#include "os/unwind.h"
#include "roots/memory.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { FRAMES_MOST = 4096 };

struct survey {
    struct places *places;
    descriptor_list descriptors;
    struct range own_code;  /* empty if Besom is part of the main program */
    size_t tls_bytes;       /* at most this much lies beside a descriptor */
    bool has_crashed;       /* the calling thread */
    bool needs_crash_stack; /* a thread may have frames there */
    bool complete;
};

/* One thread's stack, from the inside out. */
struct climb {
    struct survey *survey;
    uint32_t thread;
    struct frame frame;
    struct range readable;
    uintptr_t done; /* places have been added up to here */
};

static void add(struct survey *survey, struct place place)
{
    if (range_size(place.range))
        survey->complete &= VECTOR_PUSH(survey->places->memory, place);
}

static void add_plain(struct survey *survey, struct range range, enum snapshot_root_kind kind,
                      uint32_t thread)
{
    add(survey,
        (struct place){ .range = range, .kind = kind, .liveness = WORDS_LIVE, .thread = thread });
}

static void add_dead(struct survey *survey, struct range range)
{
    add(survey, (struct place){ .range = range, .liveness = WORDS_DEAD });
}

static bool add_frame(struct climb *climb, enum liveness liveness)
{
    struct place place = { .kind = SNAPSHOT_ROOT_STACK,
                           .liveness = liveness,
                           .thread = climb->thread,
                           .code = climb->frame.instruction };
    struct frame caller = climb->frame;
    if (unwind_step_noting(&caller, climb->readable, &place.saved_words) != UNWIND_STEPPED)
        return false;
    place.range = (struct range){ climb->done, caller.stack_pointer };
    add(climb->survey, place);
    climb->done = caller.stack_pointer;
    climb->frame = caller;
    return true;
}

/* What libc holds inside one of Besom's wrappers, or on its way out, is the program's too. */
static enum liveness add_system_frames(struct climb *climb, bool is_exiting)
{
    struct places *places = climb->survey->places;
    size_t first = places->memory.count;
    size_t end_of_dead = first;
    for (int count = 0; count < FRAMES_MOST; count++) {
        bool is_own = range_contains(climb->survey->own_code, climb->frame.instruction) ||
                      (is_exiting && count == 0);
        if (!(is_own || range_contains(places->libc, climb->frame.instruction)) ||
            !add_frame(climb, WORDS_LIVE_FOR_LIBC))
            break;
        end_of_dead = is_own || is_exiting ? places->memory.count : end_of_dead;
    }
    for (size_t i = first; i < places->memory.count; i++) {
        places->memory.items[i].code = climb->frame.instruction;
        if (i < end_of_dead)
            places->memory.items[i].liveness = WORDS_DEAD;
    }
    return end_of_dead > first ? WORDS_DEAD : WORDS_LIVE_FOR_LIBC;
}

static void add_registers(const struct climb *climb, const void *start, size_t size,
                          enum liveness liveness, uint64_t saved_words)
{
    struct place place = { { (uintptr_t)start, (uintptr_t)start + size },
                           SNAPSHOT_ROOT_REGISTER,
                           liveness,
                           saved_words,
                           climb->thread,
                           climb->frame.instruction };
    climb->survey->complete &= VECTOR_PUSH(climb->survey->places->registers, place);
}

static void add_context(const struct climb *climb, const ucontext_t *context, enum liveness scratch)
{
    size_t size;
    const void *state = context_general_state(context, &size);
    add_registers(climb, state, size, scratch, CONTEXT_PRESERVED_WORDS);
    state = scratch == WORDS_LIVE ? context_vector_state(context, &size) : NULL;
    if (state || (state = context_preserved_vector_state(context, &size)))
        add_registers(climb, state, size, WORDS_LIVE, 0);
}

static bool waits_in_libc(const struct places *places, const ucontext_t *context)
{
    return context_is_at_system_call(context) &&
           range_contains(places->libc, context_instruction(context));
}

/* Its own stack is live from where it left that for a spare one; all of it, until that is noted. */
static struct range add_detour(const struct climb *climb, const ucontext_t *context,
                               const uintptr_t *spill)
{
    if (context)
        add_context(climb, context, WORDS_LIVE);
    add_registers(climb, spill, sizeof *spill, WORDS_LIVE, 0);
    return (struct range){ *spill, *spill };
}

/* Adds the thread's registers and frames, and returns the part of the stack that they cover. */
static struct range add_frames(struct survey *survey, uint32_t number, bool is_own)
{
    const struct stopped_thread *thread = &survey->places->threads.items[number - 1];
    const ucontext_t *context = thread->context;
    struct frame frame = context ? frame_of_context(context) : frame_of_spill(thread->spill);
    bool waits = !context || waits_in_libc(survey->places, context);
    bool has_crashed = is_own && survey->has_crashed;
    uintptr_t start = waits || has_crashed ? frame.stack_pointer : frame.live_from;
    const struct mapping *mapping = mappings_find(root_memory_mappings(), frame.stack_pointer);
    bool is_readable = mapping && mapping->protection & PROT_READ;
    struct climb climb = {
        survey, number, frame, { start, is_readable ? mapping->range.end : 0 }, start
    };
    const uintptr_t *left_at = spare_stacks_find_spill(frame.stack_pointer);
    if (left_at)
        return add_detour(&climb, context, left_at);
    enum liveness scratch = waits         ? add_system_frames(&climb, is_own && !context)
                            : has_crashed ? WORDS_DEAD
                                          : WORDS_LIVE;
    if (context) {
        add_context(&climb, context, scratch);
    } else {
        add_registers(&climb, (void *)thread->spill, SPILLED_WORDS * sizeof(uintptr_t), WORDS_LIVE,
                      0);
        add_registers(&climb, &thread->spill, sizeof thread->spill, WORDS_LIVE, 0);
    }
    for (int count = 0; count < FRAMES_MOST && add_frame(&climb, WORDS_LIVE); count++)
        continue;
    return (struct range){ start, climb.done };
}

static struct range main_stack(void)
{
    const struct mapping *mapping = mappings_find(root_memory_mappings(), getauxval(AT_RANDOM));
    return mapping ? mapping->range : (struct range){ 0, 0 };
}

/* On another stack, a coroutine's or a signal's, it is unknown how much of its own it is using. */
static void add_rest_of_stack(struct survey *survey, struct range stack, struct range frames,
                              uint32_t thread)
{
    if (range_contains(stack, frames.start)) {
        add_dead(survey, (struct range){ stack.start, frames.start });
        stack.start = frames.end;
    }
    add_plain(survey, stack, SNAPSHOT_ROOT_STACK, thread);
}

static void add_descriptor(struct survey *survey, const struct glibc_thread *descriptor,
                           uint32_t thread)
{
    add_plain(survey, descriptor->tls_table, SNAPSHOT_ROOT_RUNTIME, thread);
    if (descriptor->is_released && !thread)
        add_dead(survey, descriptor->fields);
    else
        add_plain(survey, descriptor->fields, SNAPSHOT_ROOT_TLS, thread);
}

static struct range stack_of(const struct glibc_thread *descriptor)
{
    return descriptor->is_first ? main_stack()
           : descriptor->stack_start
               ? (struct range){ descriptor->stack_start, descriptor->range.start }
               : (struct range){ 0, 0 };
}

/* After a clone that libc knows nothing of, the descriptor has the id of the parent's thread. */
static const struct glibc_thread *descriptor_of(const struct survey *survey, pid_t id,
                                                struct range frames)
{
    const struct glibc_thread *items = survey->descriptors.items;
    for (size_t i = 0; i < survey->descriptors.count; i++)
        if (items[i].id == id)
            return &items[i];
    for (size_t i = 0; i < survey->descriptors.count && survey->places->threads.count == 1; i++)
        if (items[i].id > 0 && range_contains(stack_of(&items[i]), frames.start))
            return &items[i];
    return NULL;
}

static void add_thread(struct survey *survey, uint32_t number, bool is_own)
{
    struct range frames = add_frames(survey, number, is_own);
    survey->needs_crash_stack |= !frames.start || range_contains(crash_stack_range(), frames.start);
    const struct glibc_thread *descriptor =
        descriptor_of(survey, survey->places->threads.items[number - 1].id, frames);
    if (!descriptor)
        return;
    struct range tls = glibc_thread_locals(descriptor, survey->tls_bytes);
    if (frames.end > tls.start && frames.end <= tls.end)
        tls.start = frames.end;
    uintptr_t stack_end = size_min(tls.start, descriptor->range.start);
    if (descriptor->stack_start)
        add_rest_of_stack(survey, (struct range){ descriptor->stack_start, stack_end }, frames,
                          number);
    else if (descriptor->is_first)
        add_rest_of_stack(survey, main_stack(), frames, number);
    add_plain(survey, tls, SNAPSHOT_ROOT_TLS, number);
    add_descriptor(survey, descriptor, number);
}

static bool has_ended(const struct places *places, const struct glibc_thread *descriptor)
{
    if (descriptor->id <= 0 || !descriptor->is_exiting)
        return descriptor->id <= 0;
    for (size_t i = 0; i < places->threads.count; i++)
        if (places->threads.items[i].id == descriptor->id)
            return false;
    return true;
}

/* The program may have taken back a stack that it supplied from its own variables. */
static void add_ended_thread(struct survey *survey, const struct glibc_thread *descriptor)
{
    if (descriptor->is_first) {
        add_dead(survey, (struct range){ main_stack().start, glibc_first_stack_end() });
    } else if (descriptor->stack_start && !glibc_find_object(descriptor->stack_start).start) {
        add_dead(survey, (struct range){ descriptor->stack_start, descriptor->range.start });
        add_dead(survey, (struct range){ descriptor->range.end, descriptor->memory_end });
        add_descriptor(survey, descriptor, 0);
    }
}

/* Shell's method: qsort may allocate. */
static void sort(struct place *places, size_t count)
{
    for (size_t gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (size_t i = gap; i < count; i++) {
            struct place moved = places[i];
            size_t to = i;
            for (; to >= gap && places[to - gap].range.start > moved.range.start; to -= gap)
                places[to] = places[to - gap];
            places[to] = moved;
        }
    }
}

static void add_spare_stack(struct range stack, void *survey)
{
    add_dead(survey, stack);
}

/* The kernel has copied all the registers there, the scratch ones too. A signal stack that the
 * interrupted code was using, or that lies within a frame, stays as it is. */
static void add_signal_stack(struct survey *survey, const ucontext_t *context)
{
    uintptr_t start = (uintptr_t)context->uc_stack.ss_sp;
    struct range stack = { start, start + context->uc_stack.ss_size };
    if (!range_contains(stack, (uintptr_t)context) ||
        range_contains(stack, frame_of_context(context).stack_pointer))
        return;
    for (size_t i = 0; i < survey->places->memory.count; i++)
        if (range_size(range_overlap(stack, survey->places->memory.items[i].range)))
            return;
    add_dead(survey, stack);
}

static void enlist(const struct stopped_thread *thread, void *context)
{
    struct survey *survey = context;
    survey->complete &= VECTOR_PUSH(survey->places->threads, *thread);
}

bool places_find(struct places *places, const struct stopped_thread *own, bool has_crashed)
{
    struct survey survey = { .places = places,
                             .has_crashed = has_crashed,
                             .own_code = glibc_own_library() };
    struct code_object libc = glibc_itself();
    *places = (struct places){ .libc = { libc.start, libc.end } };
    for (uint32_t number = 1; number <= modules_count(); number++)
        if (!(module_at(number)->description.flags & SNAPSHOT_UNLOADED))
            survey.tls_bytes += module_at(number)->tls_bytes;
    survey.complete = thread_descriptors_find(&survey.descriptors);
    if (own)
        enlist(own, &survey);
    world_visit_threads(enlist, &survey);
    for (uint32_t number = 1; number <= places->threads.count; number++)
        add_thread(&survey, number, own && number == 1);
    for (size_t i = 0; i < survey.descriptors.count; i++)
        if (has_ended(places, &survey.descriptors.items[i]))
            add_ended_thread(&survey, &survey.descriptors.items[i]);
    spare_stacks_visit(add_spare_stack, &survey);
    if (own && own->context)
        add_signal_stack(&survey, own->context);
    if (!survey.needs_crash_stack)
        add_dead(&survey, crash_stack_range());
    sort(places->memory.items, places->memory.count);
    VECTOR_CLEAR(survey.descriptors);
    return survey.complete;
}

void places_clear(struct places *places)
{
    VECTOR_CLEAR(places->threads);
    VECTOR_CLEAR(places->memory);
    VECTOR_CLEAR(places->registers);
}

const struct place *place_at(const struct places *places, uintptr_t address)
{
    const struct place *items = places->memory.items;
    size_t low = 0;
    for (size_t high = places->memory.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (items[middle].range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && range_contains(items[low - 1].range, address) ? &items[low - 1] : NULL;
}
