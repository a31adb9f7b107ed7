/* libgc's descriptors of where an object's pointers are.
 *
 * One that is the same for all objects of a kind, and names no procedure of the program's, becomes
 * the layout of its shape. Any other depends on what the program does, so it is read only in a
 * pause, by the shape's procedure. */
#include "libgc/kinds.h"

#include <string.h>

enum {
    WORD_BYTES = sizeof(uintptr_t),
    BITMAP_WORDS = 62, /* from the highest bit down */
    PROCEDURE_SHIFT = 2,
    ENVIRONMENT_SHIFT = 8,
    FIRST_UNRESERVED_PROCEDURE = 8,
    /* For a bitmap that is too long: its environment is a shape with that layout. */
    LONG_BITMAP_PROCEDURE = 63,
    TYPE_BIAS = 16,
    ENTRIES_MOST = 512,
};

static mark_procedure *procedures[LONG_BITMAP_PROCEDURE]; /* each is set before it is named */

static uintptr_t naming(size_t index, uintptr_t environment)
{
    return environment << ENVIRONMENT_SHIFT | index << PROCEDURE_SHIFT | BY_PROCEDURE;
}

uintptr_t descriptor_for_procedure(int index, mark_procedure *procedure, uintptr_t environment)
{
    if ((size_t)index >= COUNT_OF(procedures))
        abort_program("there can be only %zu mark procedures", COUNT_OF(procedures));
    procedures[index] = procedure;
    return naming((size_t)index, environment);
}

unsigned GC_new_proc(mark_procedure *procedure)
{
    static _Atomic int count = FIRST_UNRESERVED_PROCEDURE; /* only hands out numbers */
    int index = count++;
    descriptor_for_procedure(index, procedure, 0);
    return (unsigned)index;
}

unsigned GC_new_proc_inner(mark_procedure *procedure)
{
    return GC_new_proc(procedure);
}

static const struct layout *long_bitmap_of(uintptr_t descriptor)
{
    return (uint8_t)descriptor == naming(LONG_BITMAP_PROCEDURE, 0)
               ? &((const struct shape *)(descriptor >> ENVIRONMENT_SHIFT))->layout
               : NULL;
}

static bool is_fixed(uintptr_t descriptor)
{
    return (descriptor & DESCRIPTOR_TAGS) <= BY_BITMAP || long_bitmap_of(descriptor);
}

/* These two take a fixed one. */
static size_t words_of(uintptr_t descriptor)
{
    if (long_bitmap_of(descriptor))
        return long_bitmap_of(descriptor)->period;
    return descriptor & BY_BITMAP ? BITMAP_WORDS : descriptor / WORD_BYTES;
}

static bool has_pointer_at(uintptr_t descriptor, size_t word)
{
    if (word >= words_of(descriptor))
        return false;
    if (long_bitmap_of(descriptor))
        return layout_has_bit(long_bitmap_of(descriptor), word);
    return !(descriptor & BY_BITMAP) || descriptor >> (63 - word) & 1;
}

uintptr_t GC_make_descriptor(const uint64_t *bits, size_t count)
{
    struct layout layout = { .bits = bits };
    size_t pointers = 0;
    uintptr_t bitmap = BY_BITMAP;
    for (size_t word = 0; word < count; word++) {
        if (!layout_has_bit(&layout, word))
            continue;
        pointers++;
        layout.period = word + 1;
        bitmap |= word < BITMAP_WORDS ? (uintptr_t)1 << (63 - word) : 0;
    }
    layout.most_bytes = layout.period * WORD_BYTES;
    if (pointers == layout.period)
        return layout.most_bytes;
    if (layout.period <= BITMAP_WORDS)
        return bitmap;
    start_if_needed();
    const struct shape *shape =
        bridge.create_shape(&(struct shape){ .scan = SCAN_SHAPE, .layout = layout });
    return shape ? naming(LONG_BITMAP_PROCEDURE, (uintptr_t)shape) : layout.most_bytes;
}

/* 0 for an object that has none yet. */
static uintptr_t own_descriptor(uintptr_t descriptor, uintptr_t object, size_t size)
{
    uintptr_t offset = descriptor - BY_OBJECT;
    if ((intptr_t)offset >= 0)
        return offset + WORD_BYTES <= size ? word_at(object + offset) : 0;
    return word_at(object) ? word_at(word_at(object) - offset - TYPE_BIAS) : 0;
}

/* Returns the new top of the stack. */
static struct mark_entry *follow(struct mark_entry entry, size_t size, struct mark_entry *top,
                                 struct mark_entry *limit)
{
    uintptr_t descriptor = entry.descriptor;
    if ((descriptor & DESCRIPTOR_TAGS) == BY_OBJECT)
        descriptor = own_descriptor(descriptor, entry.start, size);
    if (is_fixed(descriptor)) {
        for (size_t word = size_min(words_of(descriptor), size / WORD_BYTES); word-- > 0;)
            if (has_pointer_at(descriptor, word) && word_at(entry.start + word * WORD_BYTES))
                bridge.mark(word_at(entry.start + word * WORD_BYTES));
        return top;
    }
    mark_procedure *procedure = procedures[(uint8_t)descriptor >> PROCEDURE_SHIFT];
    if ((descriptor & DESCRIPTOR_TAGS) != BY_PROCEDURE || !procedure)
        abort_program("the object at %p has the descriptor %#lx, which means nothing",
                      (void *)entry.start, descriptor);
    return procedure((void *)entry.start, top, limit, descriptor >> ENVIRONMENT_SHIFT);
}

/* GC_mark_and_push puts nothing on this stack. Only a procedure that divides its work does. */
static void trace(const struct shape *shape, struct range block)
{
    const struct kind *kind = (const struct kind *)shape->tag;
    struct mark_entry stack[ENTRIES_MOST];
    struct mark_entry *limit = stack + ENTRIES_MOST - 1;
    struct mark_entry whole = { block.start,
                                kind->descriptor + (kind->adds_size ? range_size(block) : 0) };
    for (struct mark_entry *top = follow(whole, range_size(block), stack, limit); top > stack;)
        top = follow(*top, SIZE_MAX, top - 1, limit);
}

static struct layout layout_of(uintptr_t descriptor, size_t words, uint64_t *bits)
{
    memset(bits, 0, align_up(words, 64) / 8);
    for (size_t word = 0; word < words; word++)
        bits[word / 64] |= (uint64_t)has_pointer_at(descriptor, word) << word % 64;
    return (struct layout){ bits, words, SIZE_MAX, 0 };
}

struct shape descriptor_model(const struct kind *kind, uint64_t bits[ELEMENT_WORDS_MOST / 64])
{
    static const uint64_t all = 1;
    uintptr_t descriptor = kind->descriptor;
    bool is_length = (descriptor & DESCRIPTOR_TAGS) == BY_LENGTH;
    struct shape model = { .scan = SCAN_SHAPE };
    if (kind->element_size && !is_fixed(descriptor)) {
        model.scan = SCAN_BYTES;
    } else if (kind->element_size) {
        model.layout = layout_of(descriptor, kind->element_size / WORD_BYTES, bits);
    } else if (is_length && kind->adds_size) {
        model.scan = (intptr_t)descriptor < 0 ? SCAN_SHAPE : SCAN_BYTES;
        model.layout = (struct layout){ &all, (intptr_t)descriptor < 0, SIZE_MAX, -descriptor };
    } else if (is_length) {
        model.scan = descriptor || kind->number == KIND_TYPED ? SCAN_SHAPE : SCAN_NOTHING;
        model.layout = (struct layout){ &all, descriptor != 0, descriptor, 0 };
    } else if (!is_fixed(descriptor) || kind->adds_size) {
        model.procedure = trace;
    } else if (long_bitmap_of(descriptor)) {
        model.layout = *long_bitmap_of(descriptor);
    } else {
        model.layout = layout_of(descriptor, BITMAP_WORDS, bits);
        model.layout.most_bytes = (size_t)BITMAP_WORDS * WORD_BYTES;
    }
    return model;
}
